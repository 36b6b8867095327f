"""A small editor: it opens files in memlift-clangd over LSP, and prints what the server says about them.

usage: client.py STEP...
  FILE               open it, and print its diagnostics
  FILE:RULE          also take that rule's first quick fix, save the file, and print its diagnostics again
  FILE:FROM=>TO      also type TO over FROM, without saving, and print its diagnostics again
  FILE:FROM=>TO:w    likewise, and save it
  FILE@TEXT          also print the completions just behind TEXT
"""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.parse
from pathlib import Path

SEVERITIES = {1: "error", 2: "warning", 3: "information", 4: "hint"}


class Editor:
    def __init__(self):
        command = [os.environ.get("CLANGD", "memlift-clangd"), "--background-index=false", "--log=error"]
        environment = {**os.environ, "XDG_CONFIG_HOME": str(Path(__file__).parent)}
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.count = 0
        literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
        document = {"codeAction": literals, "publishDiagnostics": {"relatedInformation": True}}
        self.ask("initialize", rootUri=Path.cwd().as_uri(), capabilities={"textDocument": document})
        self.tell("initialized")

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, wanted):
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            message = json.loads(self.server.stdout.read(int(header.split(b":")[1])))
            if wanted(message):
                return message
        sys.exit(f"the server ended with {self.server.wait()}")

    def tell(self, method, **params):
        self.send(method=method, params=params)

    def ask(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        return self.wait_for(lambda message: message.get("id") == self.count and "method" not in message)["result"]

    def close(self):
        self.ask("shutdown")
        self.tell("exit")
        return self.server.wait()


class Document:
    def __init__(self, editor, name):
        self.editor, self.name, self.version = editor, name, 1
        self.text = Path(name).read_bytes().decode()
        self.id = {"uri": Path(name).absolute().as_uri()}
        editor.tell("textDocument/didOpen", textDocument={**self.id, "languageId": "", "version": 1, "text": self.text})
        self.show()

    def change(self, text):
        self.text = text
        self.version += 1
        document = {**self.id, "version": self.version}
        self.editor.tell("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        self.show()

    def show(self):
        def is_current(message):
            params = message.get("params", {})
            same_file = urllib.parse.unquote(params.get("uri", "")) == urllib.parse.unquote(self.id["uri"])
            return same_file and params.get("version") == self.version

        self.diagnostics = self.editor.wait_for(is_current)["params"]["diagnostics"]
        print(f"== {self.name}, version {self.version}")
        for each in sorted(self.diagnostics, key=lambda each: each["range"]["start"]["line"]):
            line = each["range"]["start"]["line"] + 1
            print(f"{line}: {SEVERITIES[each['severity']]}: {each['message']} [{each.get('code')}]")
            if each.get("code", "").startswith("memlift-"):
                page = urllib.parse.urlparse(each["codeDescription"]["href"])
                assert page.scheme == "file", page
                print("  page:", Path(urllib.parse.unquote(page.path)).read_text().splitlines()[0])
                print("  quick fix:", ", ".join(action["title"] for action in self.fixes(each)) or "none")
        print("== end")

    def fixes(self, diagnostic):
        context = {"diagnostics": [diagnostic], "only": ["quickfix"]}
        return self.editor.ask(
            "textDocument/codeAction", textDocument=self.id, range=diagnostic["range"], context=context
        )

    def offset(self, position):
        lines = re.findall(r"[^\n]*\n?", self.text)
        before = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
        assert not before.endswith("\r"), "a position within a line ending"
        return sum(map(len, lines[: position["line"]])) + len(before)

    def take_fix(self, rule):
        (action,) = self.fixes(next(each for each in self.diagnostics if each.get("code") == rule))
        (edits,) = action["edit"]["changes"].values()
        text = self.text
        for edit in sorted(edits, key=lambda edit: -self.offset(edit["range"]["start"])):
            begin, end = (self.offset(edit["range"][side]) for side in ("start", "end"))
            text = text[:begin] + edit["newText"] + text[end:]
        Path(self.name).write_bytes(text.encode())
        self.change(text)

    def complete(self, behind):
        lines = self.text[: self.text.index(behind) + len(behind)].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        items = self.editor.ask("textDocument/completion", textDocument=self.id, position=position)["items"]
        print("completions:", *sorted(item["filterText"] for item in items))


def main():
    signal.alarm(300)
    editor = Editor()
    documents = {}
    for step in sys.argv[1:]:
        name, mark, action = re.match(r"([^:@]*)([:@]?)(.*)", step).groups()
        document = documents[name] = documents.get(name) or Document(editor, name)
        if mark == "@":
            document.complete(action)
        elif "=>" in action:
            document.change(document.text.replace(*action.removesuffix(":w").split("=>")))
            if action.endswith(":w"):
                Path(name).write_bytes(document.text.encode())
        elif action:
            document.take_fix(action)
    sys.exit(editor.close())


main()
