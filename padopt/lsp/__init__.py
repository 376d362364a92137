"""The language server, `padopt --lsp`. It needs pygls, which the extra `padopt[lsp]` installs.

A file is read in parts: each function that starts a line, and the frame of aliases, modules and
other ops around them. After an edit, only the parts whose text or aliases have changed are read and
verified again; the uses of symbols are checked across all of them.

| Module | Its job |
|---|---|
| `syntax.parsing.function_spans` | finds functions by their braces, or failing that their indent |
| `syntax.parsing.recovery` | reads one part, and goes on after an error |
| `syntax.parsing.parts` | reuses unchanged parts, and puts the functions into the frame |
| `text`, `document`, `verifying` | positions and edits; chunks; the verifier, part by part |
| `protocol`, `server` | pygls: open documents, publishing, and one handler for each request |
"""
