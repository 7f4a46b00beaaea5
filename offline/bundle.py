"""Makes one file that installs CCQA and its models on a machine with no network. It needs the standard library only."""

import argparse
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Not for this machine's own processor. The images are built alike, and docker/Dockerfile gives the reasons.
PORTABLE = "-DGGML_NATIVE=off -DGGML_AVX=on -DGGML_AVX2=on -DGGML_FMA=on -DGGML_F16C=on"
ALL_PROCESSORS = "-DGGML_BACKEND_DL=on -DGGML_CPU_ALL_VARIANTS=on -DCMAKE_INSTALL_BINDIR=llama_cpp/lib"
LIST_MODELS = """
from qa.answers.models import LanguageModel
import json
print(json.dumps(list(LanguageModel.objects.order_by("pk").values_list("name", "file"))))
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition(".")[0])
    parser.add_argument(
        "--model", action="append", help="as for `ccqa models add`; may be repeated (default: qwen3-4b)"
    )
    parser.add_argument("--cuda", action="store_true", help="build llama.cpp for NVIDIA GPUs; needs nvcc")
    parser.add_argument("--llama-wheel", type=Path, help="a wheel of llama-cpp-python to use, in place of compiling")
    parser.add_argument("--tune", action="store_true", help="include what tuning needs")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="the folder to write to (default: dist)")
    options = parser.parse_args()
    if options.llama_wheel and not options.llama_wheel.is_file():
        parser.error(f"There is no file {options.llama_wheel}.")
    if options.cuda and (options.llama_wheel or not shutil.which("nvcc")):
        parser.error("--cuda compiles llama.cpp, so it needs nvcc on the PATH, and no --llama-wheel.")
    return options


def run(step: str, *command: str | Path, **variables: str) -> str:
    """The site's own settings are kept out, so that nothing is written to its database."""
    print(f"{step}…", file=sys.stderr)
    own = ("CCQA_", "CELERY_", "DATABASE_URL", "DJANGO_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)} | variables
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{step} failed, so no bundle was made.")
    return result.stdout


def add_wheels(bundle: Path, python: Path, options: argparse.Namespace, wanted: str) -> None:
    wheels, pins = bundle / "wheels", ROOT / "requirements.txt"
    wheels.mkdir()
    build = (python, "-m", "pip", "wheel", "--quiet", "--wheel-dir", wheels, "--constraint", pins)
    if options.llama_wheel:
        shutil.copy(options.llama_wheel, wheels)
    else:
        # Past pip's cache, which may hold a build for this processor alone.
        anew = ("--no-cache-dir", "--no-deps", "--no-binary", "llama-cpp-python", "llama-cpp-python")
        on_x86 = (sys.platform, platform.machine()) == ("linux", "x86_64")
        flavour = "-DGGML_CUDA=on" if options.cuda else ALL_PROCESSORS * on_x86
        flags = f"{PORTABLE} {flavour} {os.environ.get('CMAKE_ARGS', '')}"
        run("Compiling llama.cpp", *build, *anew, CMAKE_ARGS=flags)
    more_pins = ("--constraint", ROOT / "requirements-tune.txt") if options.tune else ()
    llama = next(wheels.iterdir())
    run("Collecting the libraries", *build, *more_pins, llama, wanted.replace("ccqa", str(ROOT)))


def add_models(bundle: Path, ccqa: Path, wanted: list[str], scratch: Path) -> None:
    folder = bundle / "models"
    site = {"CCQA_HOME": str(scratch / "home"), "CCQA_MODELS": str(folder)}
    run("Making a site to try the models in", ccqa, "init", **site)
    for each in wanted:
        if (file := Path(each)).is_file():
            stem = re.sub(r"-\d{5}(-of-\d{5}\.gguf)$", r"-*\1", file.name)
            for part in [file] if stem == file.name else file.parent.glob(stem):
                shutil.copyfile(part, folder / part.name)
            each = str(folder / file.name)
        run(f"Fetching and testing {Path(each).name}", ccqa, "models", "add", each, **site)
    run("Fetching the embedding models", ccqa, "models", "vectors", **site)
    added = json.loads(run("Listing the models", ccqa, "shell", "--no-imports", "-c", LIST_MODELS, **site))
    (bundle / "models.tsv").write_text("".join(f"{name}\t{file}\n" for name, file in added))
    for leftovers in list(folder.rglob(".cache")):
        shutil.rmtree(leftovers)


def write_checksums(folder: Path, files: list[Path], target: Path) -> None:
    lines = []
    for path in files:
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(folder)}\n")
    target.write_text("".join(lines))


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main() -> None:
    options = parse_arguments()
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    python_version, machine = ".".join(platform.python_version_tuple()[:2]), platform.machine()
    name = f"ccqa-{release}-{'cuda-' * options.cuda}python{python_version}-{machine}"
    wanted, output = "ccqa[tune]" if options.tune else "ccqa", options.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as folder:
        scratch = Path(folder)
        bundle, programs = scratch / name, scratch / "venv" / "bin"
        bundle.mkdir()
        run("Making an environment", sys.executable, "-m", "venv", programs.parent)
        add_wheels(bundle, programs / "python", options, wanted)
        from_bundle = ("--isolated", "install", "--quiet", "--no-compile", "--no-index", "-f", bundle / "wheels")
        run("Installing from them alone", programs / "pip", *from_bundle, wanted, PIP_CONFIG_FILE=os.devnull)
        add_models(bundle, programs / "ccqa", options.model or ["qwen3-4b"], scratch)
        facts = {"python_version": python_version, "machine": machine, "requirement": wanted}
        (bundle / "built-for").write_text("".join(f"{key}='{value}'\n" for key, value in facts.items()))
        shutil.copy(ROOT / "offline" / "install", bundle)
        shutil.copytree(ROOT / "docs", bundle / "docs")
        write_checksums(bundle, sorted(path for path in bundle.rglob("*") if path.is_file()), bundle / "SHA256SUMS")
        with tarfile.open(draft := scratch / "bundle.tar", "w") as archive:
            archive.add(bundle, name, filter=without_owner)
        target = draft.replace(output / f"{name}.tar")
    write_checksums(output, [target], output / f"{target.name}.sha256")
    print(f"{target} ({target.stat().st_size / 2**20:,.0f} MB)")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"No bundle was made: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
