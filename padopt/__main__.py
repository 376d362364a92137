"""`python -m padopt`."""

from padopt.cli import main

if __name__ == "__main__":
    main()
