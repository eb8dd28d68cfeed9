"""The `listcount` command, from a wheel built from the tracked files, in a folder of another project."""

import shutil
import subprocess
import sys

import tiny
from planted import ROOT
from running import Outcome


def test_the_command_works_outside_the_checkout(suite):
    source, site, project = (suite.folder / name for name in ("source", "site", "my project"))
    for name in ("claims", "fixtures", "harness"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "thresholds.yaml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", source, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *source.glob("*.whl")], check=True)
    shutil.rmtree(source)

    def listcount(*options):
        command, environment = [site / "bin/listcount", *options], suite.environment | {"PYTHONPATH": str(site)}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8")
        print(done.stdout[-3000:], done.stderr)
        return Outcome(done.returncode, done.stdout, project / "report")

    tiny.save(project / "tiny")
    (project / "conftest.py").write_text("raise SystemExit('not ours')")
    (project / "pytest.ini").write_text("[pytest]\naddopts = --not-ours")
    (project / "mine.py").write_text("from listcount import *\nmy_model = model_fixture(lambda: Model('./tiny'))")
    run = ["-p", "mine", "--models=my_model", "--size=1", "-k", "token_load"]
    first = listcount(*run, "-n", "2")
    assert first.status == 0
    assert first.verdicts == {("random_strings_token_load", "my_model"): "inconclusive"}
    assert first.results["run"]["command"] == f"listcount {' '.join(run)} -n 2"
    assert str(site / "listcount") in listcount("--fixtures", "-v").output.replace("../site", str(site))
    (project / "strict.yaml").write_text(listcount("--show-thresholds").output.replace("above: 2.0", "above: 50"))
    assert "50" in listcount(*run, "--thresholds=strict.yaml").rows["random_strings_token_load", "my_model"]["reason"]
    assert (project / ".evidence").is_dir()
