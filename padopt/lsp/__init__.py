"""The language server, `padopt --lsp`. It needs pygls, which the extra `padopt[lsp]` installs."""
