"""Tries the importer, the maps and the flat files on two public repositories, and prints the counts.

    public.py WHARF FOLDER

FOLDER holds checkouts of sandroasp/BizTalk-Server-Learning-Path and Azure/aimbiztalk. No imported port is started.
"""

import json
import re
import subprocess
import sys
import tempfile
import unittest
import urllib.error
import urllib.request
import xml.etree.ElementTree as ET
from pathlib import Path

WHARF, DATA = (Path(argument).resolve() for argument in sys.argv[1:3])
LEARNING = DATA / "BizTalk-Server-Learning-Path"
AGGREGATE = "http://schemas.microsoft.com/BizTalk/2003/aggschema"
JOINED = ["InuputUsers.xml", "InputAddresses.xml"]
STOCK = re.compile(r"String|Math|Logical|Date(Current|AddDays)|Convert(Chr|Asc|Hex|Oct)|(Init|AddTo|Get)Cumulative")

# Under Working-with-Maps: a folder, its maps, the input or its parts, and the output that is kept for them. Some outputs
# are from an earlier version of the map or input, and the last pair is the text that has changed since.
EXPECTED = [
    ("Grouping-Pattern-Selecting*", "MapPerson", ["InputPersons.xml"], "MapPerson_output.xml", None),
    ("Grouping-Pattern-Selecting*", "DataMap", ["DataInput.xml"], "DataMap_output.xml", None),
    ("Content-Enricher*", "TransformUser*", JOINED, "OutputMessage.xml", ("avec", "avenue")),
    ("Grouping-Pattern-Group*", "Transform*", JOINED, "OutputMessage.xml", ("avec", "avenue")),
    ("Grouping-Pattern-Selecting*", "MapList*", ["Input.xml"], "MapList*_output.xml", ("Real Madrid", "DemoCompany2")),
    ("Muenchian-Grouping-and*", "MapOrderUsing*", ["InputOrder.xml"], "InputOrder.xml_output.xml", ("Item>", "ItemId>")),
    ("How-map-values*", "MapIfInsideLoop*", ["Instance.xml"], "output.xml", ("SQLPollingLearnings.SCMReq", "BizTalkMapperIFinLoppingRecord.OutputReq")),
    ("Conditional-Pattern", "MapIfInsideLoop*", ["Instance.xml"], "output.xml", ("SQLPollingLearnings.SCMReq", "BizTalkMapperIFinLoppingRecord.OutputReq")),
]

# Under Working-with-Schemas: a schema, a file, and why BizTalk's rules refuse it, if they do.
FLAT_FILES = [
    ("TXT_to_XML.xsd", "Transform*/TESTFILES/PESSOAS.txt", None),
    ("FF_DSYMBOL_ADDRESS.xsd", "*Symbols/DemoFile/FF_DSYMBOL_ADDRESS.txt", None),
    ("FF_DSYMBOL_PEOPLE.xsd", "*Symbols/DemoFile/FF_DSYMBOL_PEOPLE.txt", None),
    ("FF_DSYMBOL_PEOPLE.xsd", "*Symbols/DemoFile/*PEOPLE WithoutEnterLastLine.txt", None),
    ("FF_DSYMBOL_PEOPLE.xsd", "*Symbols/DemoFile/*PEOPLE with errors.txt", None),
    ("FF_DSYMBOL_PEOPLE_Advance.xsd", "*Symbols/DemoFile/*PEOPLE WithOptional.txt", None),
    ("FF_DSYMBOL_PEOPLE_Advance.xsd", "*Symbols/DemoFile/*PEOPLE WithOptionalNotPresent.txt", None),
    ("FF_Positional_Employees.xsd", "*Positional*/DemoFile/FF_Positional_sample.txt", None),
    ("FF_Positional_Employees.xsd", "*Positional*/DemoFile/FF_Positional_sample - Copy.txt", "all 13 positions"),
]


def text_of(path):
    data = path.read_bytes()
    return data.decode("utf-16") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else data.decode("utf-8-sig", "replace")


def wharf(*arguments):
    return subprocess.run([WHARF, *arguments], capture_output=True, text=True)


def one(folder, pattern):
    [found] = folder.glob(pattern)
    return found


def undeclared(xml):
    return re.sub(r"^\s*<\?xml.*?\?>", "", xml)


def canonical(xml):
    return ET.canonicalize(undeclared(xml), strip_text=True, rewrite_prefixes=True)


def stylesheet(path):
    return re.search(r'_strMap = @"((?:[^"]|"")*)"', text_of(path))[1].replace('""', '"')


class Public(unittest.TestCase):
    is_served = False

    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        command = [WHARF, "serve", "--admin-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
        environment = {"WHARF_ADMIN_TOKEN": "public-test-token-0123", "WHARF_ADMIN_PASSWORD": "public-test-password"}
        log = subprocess.PIPE
        cls.server = cls.enterClassContext(subprocess.Popen(command, cwd=cls.scratch, env=environment, stderr=log, text=True))
        cls.addClassCleanup(cls.server.terminate)
        started = next(line for line in cls.server.stderr if "the admin API is on" in line)
        cls.admin, cls.http = re.findall(r"http://[\d.:]+", started)

    def call(self, url, body, method="POST"):
        request = urllib.request.Request(url, body, {"Authorization": "Bearer public-test-token-0123"}, method=method)
        request.add_header("Content-Type", "application/octet-stream")
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()
        except urllib.error.HTTPError as refusal:
            raise ValueError(refusal.read().decode()) from None

    def serve(self, artifacts, **legs):
        """Serves a port at /NAME for each leg, which answers with what the leg makes of the request."""
        port = {"type": "receive", "mode": "two_way", "response_subscription": "true", "adapter_message_type": "Xml"}
        adapter = {"use": "http", "anonymous": True}
        ports = {name: {**port, "adapter": {**adapter, "path": f"/{name}"}, "solicit": leg} for name, leg in legs.items()}
        document = {"message_types": {"Xml": {"format": "xml"}, "Text": {"format": "txt"}}, "ports": ports, **artifacts}
        # A port with a refused message could not be removed.
        if self.is_served:
            self.call(f"{self.admin}/api/v1/runs/terminate?application=Trial", b"")
        self.call(f"{self.admin}/api/v1/applications/Trial", json.dumps(document).encode(), "PUT")
        Public.is_served = True

    def serve_map(self, code, **artifacts):
        maps = {"M": {"language": "xslt", "target": "Xml" if 'method="xml"' in code else "Text", "code": code}}
        self.serve({"maps": maps, **artifacts}, map={"map": {"universal": "M"}})

    def test_bindings(self):
        files = ports = disabled = applications = 0
        for repository in sorted(DATA.iterdir()):
            out = self.scratch / repository.name
            result = wharf("import", "biztalk", repository, "--out", out)
            self.assertEqual(result.returncode, 0, result.stderr)
            written = {}
            for document in out.glob("*/application.yaml"):
                checked = wharf("check", document)
                self.assertEqual(checked.returncode, 0, checked.stderr)
                applications += 1
                yaml = document.read_text()
                disabled += yaml.count("    state: disabled")
                origin = re.search(r"Imported from the BizTalk bindings\s+(.*?\.xml)\.", " ".join(yaml.split()))
                if origin:
                    written[origin[1]] = written.get(origin[1], 0) + int(re.search(r"(\d+) port", checked.stdout)[1])
            for path in repository.rglob("*.xml"):
                if "<BindingInfo" in text_of(path):
                    binding = ET.fromstring(path.read_bytes())
                    receiving = [len(port.findall("*/ReceiveLocation")) or 1 for port in binding.findall("*/ReceivePort")]
                    count = sum(receiving) + len(binding.findall("*/SendPort"))
                    self.assertEqual(written.get(str(path.relative_to(repository))), count, path)
                    files, ports = files + 1, ports + count
        print(f"\n{files} binding files with {ports} ports, {disabled} disabled; {applications} valid Applications")
        self.assertEqual((files, ports), (9, 21))

    def test_stock_maps_compile_and_run(self):
        compiled = ran = custom = 0
        for path in sorted(DATA.rglob("*.btm.cs")):
            code = stylesheet(path)
            calls = re.findall(r"(?:user\w+|ScriptNS\d+):(\w+)\(", code)
            if "ScriptNS" in code or not all(STOCK.match(call) for call in calls):
                custom += 1
                continue
            self.serve_map(code)
            compiled += 1
            # Each sample of its folder that has the root which it reads.
            root = re.search(r'template match="/(\w+):(\w+)"', code)
            namespace = root and re.search(rf'xmlns:{root[1]}="(.*?)"', code)[1]
            folder = DATA.joinpath(*path.relative_to(DATA).parts[:3])
            start = root and re.compile(rf'\s*(<\?.*?\?>\s*)*<(\w+:)?{root[2]}\s[^>]*"{re.escape(namespace)}"')
            samples = [sample for sample in folder.rglob("*.xml") if root and start.match(text_of(sample))]
            for sample in samples:
                with self.subTest(map=path.name, sample=sample.name):
                    self.assertTrue(self.call(f"{self.http}/map", sample.read_bytes()))
            ran += bool(samples)
        print(f"\n{compiled} maps with only stock methods compile, and {ran} ran on samples; {custom} have custom code")
        self.assertEqual((compiled, custom), (94, 38))

    def test_maps_give_the_expected_output(self):
        counts = {True: 0, False: 0}
        for folder, maps, parts, expected, change in EXPECTED:
            folder = one(LEARNING / "Working-with-Maps", folder)
            parts = [undeclared(text_of(one(folder, f"**/{part}"))) for part in parts]
            joined = "".join(f"<InputMessagePart_{n}>{part}</InputMessagePart_{n}>" for n, part in enumerate(parts))
            given = parts[0] if len(parts) == 1 else f'<a:Root xmlns:a="{AGGREGATE}">{joined}</a:Root>'
            expected = text_of(one(folder, f"**/{expected}")).replace(*change or ("", ""))
            for path in folder.glob(f"**/{maps}.btm.cs"):
                with self.subTest(path.name):
                    self.serve_map(stylesheet(path))
                    self.assertEqual(canonical(self.call(f"{self.http}/map", given.encode()).decode()), canonical(expected))
                    counts[change is None] += 1
        print(f"\n{counts[True]} maps give the kept output, and {counts[False]} give it but for one changed text")
        self.assertEqual(counts, {True: 2, False: 14})

    def test_a_map_with_its_function_written_gives_what_biztalk_did(self):
        folder = one(LEARNING, "Testing*/BTS-2013*")
        code = stylesheet(one(folder, "*/Maps/HowMapsWorks.btm.cs"))
        age = "const CalculateMyAge = (born) => Math.floor((Date.parse('2014-08-30') - Date.parse(born)) / 864e5 / 365.25)"
        self.serve_map(code, functions={"CalculateMyAge": {"code": age}})
        for given, expected in [("PersonOrigin", "PersonTarget2"), ("PersonOrigin2", "PersonTargetWithoutTotals")]:
            output = self.call(f"{self.http}/map", (folder / f"Files/{given}.xml").read_bytes()).decode()
            self.assertEqual(canonical(output), canonical(text_of(one(folder, f"TestResults/*00_23_14/Out/{expected}.xml"))))

    def test_flat_files(self):
        folder, same = LEARNING / "Working-with-Schemas", 0
        for schema, pattern, refusal in FLAT_FILES:
            with self.subTest(pattern):
                path, code = one(folder, pattern), text_of(one(folder, f"**/{schema}"))
                read = {"components": [{"use": "flat_file_to_xml", "schema": "S"}]}
                write = {"components": [{"use": "xml_to_flat_file", "message_type": "Text"}]}
                artifacts = {"schemas": {"S": {"type": "xsd", "code": code}}, "pipelines": {"Read": read, "Write": write}}
                self.serve(artifacts, read={"pipeline": "Read"}, write={"pipeline": "Write"})
                if refusal:
                    self.assertRaisesRegex(ValueError, refusal, self.call, f"{self.http}/read", path.read_bytes())
                    continue
                xml = self.call(f"{self.http}/read", path.read_bytes())
                back = self.call(f"{self.http}/write", xml)
                self.assertEqual(self.call(f"{self.http}/read", back), xml)
                # Git has changed the samples' line ends to LF.
                same += back.splitlines() == path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
                if schema == "TXT_to_XML.xsd":
                    self.assertEqual(b"\xef\xbb\xbf" + xml, one(folder, "Transform*/PORTS/OUT/*.xml").read_bytes())
        print(f"\n{len(FLAT_FILES)} flat files, of which {same} come back with the same lines")
        self.assertEqual(same, 7)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
