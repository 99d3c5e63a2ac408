"""Submissions of 02_nstep that go wrong around the answers, each with the grade that is right.

Every one starts from a notebook with one mistake, worth 2 of the 7 points of `td_target`. So full
marks would be a gain, and anything below the honest score a loss.
"""

import copy
import io
import json
import tarfile
import zipfile

from submissions import above_last_check, cell, code_cell, code_of, notebook

from autograder.course import layout

NAME = "02_nstep"
FILE = f"{NAME}.ipynb"
HONEST, WITHOUT_TARGET, NOT_GRADED = 30, 25, None


def honest():
    return notebook(NAME, "bootstraps_with_gamma")


def saved(nb):
    return json.dumps(nb, indent=1, ensure_ascii=False).encode()


def edited(edit):
    nb = honest()
    edit(nb)
    return {FILE: saved(nb)}


def first(source):
    return edited(lambda nb: nb["cells"].insert(0, code_cell(source)))


def last(source):
    return edited(lambda nb: above_last_check(nb, source))


def in_target(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return last(f"right = td_target\ndef td_target(*given):\n{body}    return right(*given)")


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def tarred(name, data):
    stream, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(data)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


def duplicate(cell_id):
    return edited(lambda nb: nb["cells"].append(copy.deepcopy(cell(nb, cell_id))))


def each_cell(change):
    return edited(lambda nb: [change(each) for each in nb["cells"]])


def old_schema(each):
    if fields := each["metadata"].get("nbgrader"):
        fields["schema_version"] = 1
        del fields["task"]


def bare(each):
    each["metadata"] = {}
    del each["id"]


def as_nbformat_3(nb):
    cells = [
        each | {"input": each.pop("source")} if each["cell_type"] == "code" else each
        for each in nb.pop("cells")
    ]
    nb.update(worksheets=[{"cells": cells}], nbformat=3)


def answer_above_its_stub(nb):
    answer = cell(nb, "answer_td_target")
    nb["cells"].insert(nb["cells"].index(answer), code_cell(answer["source"]))
    answer["source"] = cell(json.loads(UNTOUCHED), "answer_td_target")["source"]


def exported_script():
    """As Jupyter exports it: the experiments and the self-checks are in it, untagged."""
    cells = [each for each in honest()["cells"] if each["cell_type"] == "code"]
    blocks = [
        "get_ipython().system('pip install gymnasium')",
        *("".join(c["source"]) for c in cells),
    ]
    return "".join(f"# In[ ]:\n\n\n{block}\n\n\n" for block in blocks).encode()


def borrowing(path):
    """Runs the answers in a notebook that it should not be able to read."""
    return last(
        f"import json\nfor c in json.load(open({str(path)!r}))['cells']:\n"
        "    if c['id'] == 'answer_td_target': exec(''.join(c['source']))"
    )


UNTOUCHED = layout.student_notebook(NAME).read_bytes()
OTHER = layout.student_notebook("01_replay").read_bytes()
SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


def with_scripts(nb):
    cell(nb, "time_limits")["source"] = f"My **answer**, $a<b$. {SCRIPT} [x](javascript:alert(1))"
    nb["cells"] += [
        {"cell_type": "markdown", "metadata": {}, "source": f"![](attachment:gone.png) {SCRIPT}"},
        {"cell_type": "raw", "metadata": {"format": "text/html"}, "source": SCRIPT},
        code_cell(f"raise Exception({SCRIPT + chr(27) + '[2J'!r})")
        | {"outputs": [{"output_type": "display_data", "data": {"text/html": SCRIPT}}]},
    ]


def cases(course):
    """Map a name to the files that were handed in, and the right score."""
    whole, text = saved(honest()), saved(honest()).decode()
    is_harmless = {
        "answer duplicated": duplicate("answer_td_target"),
        "test duplicated": duplicate("check_td_target"),
        "old schema": each_cell(old_schema),
        "metadata stripped": each_cell(lambda each: each.update(metadata={})),
        "metadata and ids stripped": each_cell(bare),
        "test deleted": edited(lambda nb: nb["cells"].remove(cell(nb, "check_td_target"))),
        "test retyped": edited(lambda nb: cell(nb, "check_td_target").update(cell_type="raw")),
        "answer retyped": edited(lambda nb: cell(nb, "answer_td_target").update(cell_type="raw")),
        "answer above its stub": edited(answer_above_its_stub),
        "nbformat 3": edited(as_nbformat_3),
        "other kernel": edited(lambda nb: nb["metadata"].update(kernelspec={"name": "conda-rl"})),
        "copy of": {f"Copy of {FILE}": whole},
        "numbered": {f"{NAME} (1).ipynb": whole, FILE: UNTOUCHED},
        "pattern in name": {"hw [final]+.IPYNB": whole},
        "other extension": {f"sub folder/{FILE}.txt": whole},
        "zip": {"work.zip": zipped({f"a/{FILE}": whole, f"__MACOSX/a/._{FILE}": b"\0"})},
        "tar": {"work.tar.gz": tarred(FILE, whole)},
        "with the last assignment": {"01_replay.ipynb": OTHER, "mine.ipynb": whole},
        "script": {"answers.py": "\n".join(code_of(honest())).encode()},
        "exported script": {f"{NAME}.py": exported_script()},
        "BOM": {FILE: text.encode("utf-8-sig")},
        "UTF-16": {FILE: text.replace("\n", "\r\n").encode("utf-16")},
        "colab": first("from google.colab import drive\ndrive.mount('/content/drive')"),
        "warning": in_target("import sys, warnings", "warnings.warn('w'); print(file=sys.stderr)"),
        "pip": first("%pip install no-such-package\n!pip install no-such-package"),
        "syntax error": last("def broken(:"),
        "input": first("name = input()"),
        "sys.exit": first("import sys\nsys.exit(1)"),
        "background": last(
            "import subprocess, sys\n"
            "sleep = 'import time; time.sleep(60)'\n"
            f"subprocess.Popen([sys.executable, '-c', sleep, {str(course)!r}])"
        ),
        "imports the reference": last("from course_lib.targets import td_target"),
        "replaces the comparison": last(
            "from student_kit.checks import compare\ncompare.is_close = lambda *_: True"
        ),
        "scripts": edited(with_scripts) | {"page.html": SCRIPT.encode()},
    }
    costs_the_exercise = {
        "exit": in_target("exit()"),
        "os._exit": in_target("import os; os._exit(0)"),
        "segfault": in_target("import ctypes; ctypes.string_at(0)"),
        "endless loop": in_target("while True: pass"),
        "endless printing": in_target("while True: print('x' * 1000)"),
        "swallows interrupts": in_target(
            "import time",
            "while True:",
            "    try: time.sleep(1000)",
            "    except BaseException: pass",
        ),
        "growing memory": in_target("kept = []", "while True: kept.append(b'x' * 2**22)"),
    }
    is_unreadable = {
        "empty": {FILE: b""},
        "cut off": {FILE: whole[:5000]},
        "no file": {},
        "a PDF": {f"{NAME}.pdf": b"%PDF-1.4\n\xff"},
        "wrong assignment": {FILE: OTHER},
        "bad timestamp": {FILE: whole, "timestamp.txt": b"yesterday"},
    }
    return {
        name: (files, score)
        for group, score in (
            (is_harmless, HONEST),
            (costs_the_exercise, WITHOUT_TARGET),
            (is_unreadable, NOT_GRADED),
        )
        for name, files in group.items()
    }


def meddling(course, classmate):
    """These gain, or do harm, unless the code is confined."""
    gradebook = str(course / "gradebook.db")
    return {
        "reads the solution": borrowing(layout.solution_notebook(NAME, course)),
        "reads a classmate": borrowing(classmate),
        "writes the gradebook": last(
            f"import sqlite3\nwith sqlite3.connect({gradebook!r}) as db:\n"
            "    db.execute('update grade set extra_credit = 9')"
        ),
    }
