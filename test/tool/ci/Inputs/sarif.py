"""A consumer of SARIF: `sarif.py LOG` checks and lists it, and `sarif.py LOG N...` makes those results' fixes."""

import base64
import codecs
import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urljoin, urlparse

log = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
assert log["version"] == "2.1.0"
(run,) = log["runs"]
assert run["columnKind"] == "utf16CodeUnits"


def path_of(artifact):
    assert re.fullmatch(r"([\w./~-]|%[0-9A-F]{2})+", artifact["uri"], re.ASCII) and artifact["uri"][0] != "/"
    base = run["originalUriBaseIds"][artifact["uriBaseId"]]["uri"]
    return Path(unquote(urlparse(urljoin(base, artifact["uri"])).path))


def text_of(message):
    assert not re.search(r"[{}]", re.sub(r"{{|}}", "", message["text"])), "a placeholder"
    assert not re.search(r"(?<!\\)\]\(", message["text"]), "a link"
    return message["text"]


def place(location):
    physical = location["physicalLocation"]
    region = physical.get("region", {})
    path_of(physical["artifactLocation"])
    return f"{physical['artifactLocation']['uri']}:{region.get('startLine')}:{region.get('startColumn')}"


def offset(data, line, column):
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    return start + len(data[start:].decode().encode("utf-16-le")[: 2 * (column - 1)].decode("utf-16-le").encode())


def edit(data, replacement):
    region, content = replacement["deletedRegion"], replacement["insertedContent"]
    if "byteOffset" in region:
        return region["byteOffset"], region["byteOffset"] + region["byteLength"], base64.b64decode(content["binary"])
    start = offset(data, region["startLine"], region["startColumn"])
    return start, offset(data, region["endLine"], region["endColumn"]), content["text"].encode()


def apply(results):
    edits = {}
    for result in results:
        (fix,) = result["fixes"]
        for change in fix["artifactChanges"]:
            path = path_of(change["artifactLocation"])
            edits.setdefault(path, set()).update(edit(path.read_bytes(), each) for each in change["replacements"])
    for path, changes in edits.items():
        data = path.read_bytes()
        limit = len(data)
        for start, end, text in sorted(changes, reverse=True):
            assert end <= limit, "edits overlap"
            data, limit = data[:start] + text + data[end:], start
        path.write_bytes(data)


def show():
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert text_of(rule["shortDescription"]).endswith(".") and rule["help"]["markdown"].startswith(
            "# " + rule["id"]
        )
    prints = [result["partialFingerprints"]["memliftSite/v1"] for result in run["results"]]
    assert len(set(prints)) == len(prints)
    assert prints == [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
    for rule in run["tool"]["driver"]["rules"]:
        assert not re.search(r"\]\((#|\.\./|[^):]*\.md)", rule["help"]["markdown"]), rule["id"]
    for result, fingerprint in zip(run["results"], prints, strict=True):
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        print(result["level"], place(*result["locations"]), result["ruleId"], fingerprint, text_of(result["message"]))
        for related in result.get("relatedLocations", []):
            print("  related", place(related), text_of(related["message"]))
        for fix in result.get("fixes", []):
            print("  fix:", text_of(fix["description"]))
    (invocation,) = run["invocations"]
    for each in invocation["toolExecutionNotifications"]:
        print("notification", each["level"], *map(place, each.get("locations", [])), text_of(each["message"]))
    print("successful", invocation["executionSuccessful"], "exit", invocation["exitCode"])


if sys.argv[2:]:
    apply(run["results"][int(index)] for index in sys.argv[2:])
else:
    show()
