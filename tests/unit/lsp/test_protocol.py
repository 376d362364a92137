"""What depends on the client: its capabilities, its mistakes, and how it starts and ends us."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import pytest_lsp
from lsprotocol import types

from tests.support import ROOT
from tests.support.editing import COMMAND, MATMUL, SERVER, Buffer

WIDE = """\
func.func @f(%v: f32) {
  "a.b"() {s = "𝛼 填\u2028\f"} : () -> () "a.b"(%no) : (f32) -> ()
  return
}
"""
ONCE = MATMUL.replace("to %N step", "to %c1 step").replace("to %M step", "to %c1 step")
EDITORS = {"visual_studio_code": "utf-16", "emacs": "utf-32", "bare": "utf-8"}


@pytest.fixture(scope="module", params=EDITORS)
async def editor(request):
    client = await SERVER.start()
    if request.param == "bare":
        general = types.GeneralClientCapabilities(position_encodings=["utf-7", "utf-8"])
        capabilities = types.ClientCapabilities(general=general)
    else:
        capabilities = pytest_lsp.client_capabilities(request.param)
    buffer = await Buffer.start(client, capabilities)
    assert buffer.encoding == EDITORS[request.param]
    yield buffer
    await client.shutdown_session()
    await client.stop()


async def test_columns_count_in_the_chosen_encoding(editor):
    (found,) = await editor.show(WIDE)
    assert found.range == types.Range(editor.at("%no"), editor.at("%no«"))
    assert await editor.type("%no", "%v") == []
    assert await editor.renamed("(%«v)", "%w") == editor.text.replace("%v", "%w")


async def test_a_byte_order_mark_and_crlf_are_kept(editor):
    await editor.show(MATMUL)
    hoisted = await editor.after_action("tensor.pad %a", "Hoist this pad")
    await editor.show("\ufeff" + MATMUL.replace("\n", "\r\n"))
    after = await editor.after_action("tensor.pad %a", "Hoist this pad")
    assert after == "\ufeff" + hoisted.replace("\n", "\r\n")


async def test_a_declined_hoist_is_disabled_or_left_out(editor):
    await editor.show(ONCE)
    offers = await editor.actions("tensor.pad %a")
    assert "Decompose this pad" in offers
    can = editor.client.capabilities.text_document
    if can and can.code_action.disabled_support:
        assert "only add a copy" in offers["Hoist this pad"].disabled.reason
    else:
        assert "Hoist this pad" not in offers


async def test_symbols_and_hovers_suit_the_client(editor):
    await editor.show(MATMUL)
    (symbol,) = await editor.ask("documentSymbol")
    shown = (await editor.ask("hover", "%A[")).contents
    is_bare = editor.client.capabilities.text_document is None
    assert (symbol.name, isinstance(symbol, types.SymbolInformation)) == ("@matmul", is_bare)
    assert shown.value.startswith("%A : tensor" if is_bare else "```mlir")


def framed(message):
    body = (
        message
        if isinstance(message, bytes)
        else json.dumps({"jsonrpc": "2.0", **message}).encode()
    )
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def initialize(capabilities, id=0):
    params = {"processId": None, "capabilities": capabilities}
    return {"id": id, "method": "initialize", "params": params}


def session(*messages, start=(initialize({}),)):  # noqa: B008
    """The exit status and the answers by id. All of stdout must be messages."""
    data = b"".join(map(framed, [*start, *messages]))
    done = subprocess.run(COMMAND, input=data, capture_output=True, timeout=120)
    first, *bodies = re.split(rb"Content-Length: \d+\r\nContent-Type: .*\r\n\r\n", done.stdout)
    assert first == b""
    return done.returncode, {each.get("id"): each for each in map(json.loads, bodies)}


def test_no_mistake_ends_the_server_and_no_other_file_is_read():
    unopened = {"textDocument": {"uri": (ROOT / "docs/examples/matmul.mlir").as_uri()}}
    opened = {"uri": "untitled:1", "languageId": "mlir", "version": 1, "text": "\ud800 {"}
    far = {"textDocument": {"uri": "untitled:1"}, "position": {"line": 99, "character": 99}}
    change = {"textDocument": {"uri": "untitled:2", "version": 2}, "contentChanges": [{"text": ""}]}
    status, answers = session(
        b"{not json",
        {"method": "textDocument/didChange", "params": change},
        {"id": 1, "method": "no/such/method", "params": {}},
        {"id": 2, "method": "textDocument/hover", "params": {"position": "here"}},
        {"id": 3, "method": "textDocument/documentSymbol", "params": unopened},
        {"method": "textDocument/didOpen", "params": {"textDocument": opened}},
        {"id": 4, "method": "textDocument/hover", "params": far},
        {"method": "textDocument/didClose", "params": {"textDocument": {"uri": "untitled:1"}}},
        {"id": 5, "method": "shutdown"},
        {"method": "exit"},
    )
    assert [answers[n]["error"]["code"] for n in (1, 2)] == [-32601, -32602]
    assert [answers[n]["result"] for n in (3, 4, 5)] == [None] * 3
    assert answers[None]["params"] == {"uri": "untitled:1", "diagnostics": []}
    assert status == 0


def did_open(text):
    item = {"uri": "untitled:1", "languageId": "mlir", "version": 1, "text": text}
    return {"method": "textDocument/didOpen", "params": {"textDocument": item}}


def request(id, method, **params):
    params["textDocument"] = {"uri": "untitled:1"}
    return {"id": id, "method": f"textDocument/{method}", "params": params}


def test_requests_are_refused_before_initialize_and_after_shutdown():
    status, answers = session(
        request(1, "documentSymbol"),
        request(2, "hover", position="malformed"),
        {"id": 3, "method": "shutdown"},
        did_open(MATMUL),
        initialize({}, id=4),
        request(5, "documentSymbol"),
        initialize({}, id=6),
        {"id": 7, "method": "shutdown"},
        request(8, "documentSymbol"),
        {"id": 9, "method": "shutdown"},
        {"method": "exit"},
        start=(),
    )
    codes = {n: answer["error"]["code"] for n, answer in answers.items() if "error" in answer}
    assert codes == dict.fromkeys([1, 2, 3], -32002) | dict.fromkeys([6, 8, 9], -32600)
    assert (answers[5]["result"], status) == (None, 0)


def test_unknown_enum_values_are_tolerated():
    can = {
        "workspace": {"workspaceEdit": {"resourceOperations": ["new"], "failureHandling": "new"}},
        "textDocument": {
            "hover": {"contentFormat": ["asciidoc", "markdown"]},
            "documentSymbol": {"symbolKind": {"valueSet": [1, 99]}},
            "completion": {"completionItemKind": {"valueSet": [99]}, "insertTextMode": 9},
            "publishDiagnostics": {"tagSupport": {"valueSet": [9]}},
            "semanticTokens": {
                "requests": {},
                "tokenTypes": [],
                "tokenModifiers": [],
                "formats": ["new"],
            },
        },
    }
    at = {"line": 0, "character": 14}
    _, answers = session(
        did_open("func.func @f(%v: f32) {\n  return\n}\n"),
        request(1, "hover", position=at),
        request(2, "completion", position=at, context={"triggerKind": 9}),
        start=[initialize(can)],
    )
    assert answers[1]["result"]["contents"]["kind"] == "markdown"
    assert "result" in answers[2]


async def test_bytes_that_are_not_utf_8_are_sent_as_escapes(buffer):
    text = 'func.func @"\\FF"() {\n  call @"\\FE"() : () -> ()\n  return\n}\n'
    (found,) = await buffer.show(text)
    (symbol,) = await buffer.ask("documentSymbol")
    assert "\\FE" in found.message
    assert symbol.name == '@"\\FF"'


def test_an_exit_without_a_shutdown_has_status_1():
    assert session({"method": "exit"})[0] == 1


def test_the_flag_stands_alone(padopt):
    assert padopt("--lsp", "--cse").status == 2


def test_without_the_extra_it_says_what_to_install(padopt, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    status, out, err = padopt("--lsp")
    assert (status, out) == (2, "") and "pip install 'padopt[lsp]'" in err


def test_the_other_editors_recipes_start_the_server():
    page = (ROOT / "docs/recipes.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n((?:[^`](?!``))*--lsp.*?)```", page, re.S))
    helix = tomllib.loads(blocks["toml"])
    server = helix["language-server"][helix["language"][0]["language-servers"][0]]
    emacs = re.findall(r'"(.*?)"', blocks["elisp"])
    wrapper = blocks["sh"].partition("exec")[2].split()
    assert [server["command"], *server["args"]] == emacs == wrapper == ["padopt", "--lsp"]


DRIVE_NEOVIM = """
local function wait_for(what, is_done)
  assert(vim.wait(30000, is_done, 20), "timed out: " .. what)
end
local function has(word)
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\\n"):find(word, 1, true) ~= nil
end

vim.cmd("edit a.mlir")
wait_for("an error", function() return #vim.diagnostic.get(0) > 0 end)
local shown = vim.diagnostic.get(0)[1]
vim.fn.writefile({ shown.message, tostring(shown.lnum + 1) }, "shown")
vim.cmd("%s/%none/%rows/")
wait_for("no error", function() return #vim.diagnostic.get(0) == 0 end)

vim.fn.search("%a_box =")
vim.lsp.buf.rename("%left")
wait_for("the rename", function() return has("%left") end)

vim.ui.select = function(items, _, choose) choose(items[1]) end
vim.fn.search("tensor.pad %a")
vim.lsp.buf.code_action()
wait_for("the hoist", function() return has("tensor<?x2x4xf32>") end)
vim.cmd("write")
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_neovim_shows_an_error_renames_and_hoists(padopt, tmp_path, monkeypatch):
    recipe = re.search(r"```lua\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S)[1]
    (tmp_path / "init.lua").write_text(recipe)
    (tmp_path / "drive.lua").write_text(DRIVE_NEOVIM)
    (tmp_path / "a.mlir").write_text(MATMUL.replace("return %rows", "return %none"))
    for folder in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{folder}_HOME", str(tmp_path))
    nvim = ["nvim", "--headless", "-n", "-u", "init.lua", "+luafile drive.lua", "+qall!"]
    done = subprocess.run(nvim, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)

    lines = MATMUL.split("\n")
    pad, last = (next(n for n, s in enumerate(lines, 1) if w in s) for w in (".pad", "return %"))
    renamed = MATMUL.replace("%a_box", "%left")
    wanted = padopt("--keep-names", "--hoist-padding", f"--lines={pad}", text=renamed).out
    assert (tmp_path / "a.mlir").read_text() == wanted != renamed, done.stderr
    assert (tmp_path / "shown").read_text() == f"use of undeclared SSA value %none\n{last}\n"
