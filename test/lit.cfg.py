"""lit configuration. `lit.site.cfg.py` in the build folder gives it the paths."""

import glob
import os
import shutil

import lit.formats

config.name = "memlift"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.build_dir, "bin"),
        config.llvm_tools_dir,
        config.test_tools_dir,
        os.environ["PATH"],
        config.cuda_tools_dir,
        os.path.join(os.path.dirname(config.test_source_root), ".toolchain", "bin"),
    ]
)
# Another version of either may be on PATH.
for tool in ("clang-format", "clang-tidy"):
    if shutil.which(tool, path=config.llvm_tools_dir):
        config.available_features.add(tool)
for library in glob.glob(os.path.join(config.cuda_tools_dir, "..", "lib*", "libnvrtc.so"))[:1]:
    config.available_features.add("nvrtc")
    config.substitutions.append(("%{nvrtc}", library))
# No folder can be made there, so only a test that names a cache of its own has one.
config.environment["MEMLIFT_CACHE_DIR"] = os.path.join(os.devnull, "memlift")
# Most of the tests' time goes to compilers that read headers, and this folder spares them a part that none needs.
config.environment["CPLUS_INCLUDE_PATH"] = os.path.join(config.test_source_root, "Inputs", "include")
# Tests give the same results with and without a GPU: a real driver sees none, and %{gpu} brings in the test double.
config.environment["CUDA_VISIBLE_DEVICES"] = ""
config.substitutions.append(("%{gpu}", f"env LD_LIBRARY_PATH='{config.build_dir}/test/driver'"))
config.substitutions.append(("%{root}", os.path.dirname(config.test_source_root)))
config.substitutions.append(("%{build}", config.build_dir))
# The folder of the whole memlift.cuh.
config.substitutions.append(("%{header}", os.path.join(config.build_dir, "share", "memlift")))
config.substitutions.append(("%{python}", config.python))
# For a test that is not about stores: under --eager or --missed, every kernel has something to say about its own.
config.substitutions.append(("%{tile-rules}", "--rules=pipeline,async-copy,pad-tile"))
# For a test of legality or text, which a refit of the cost model must not move: each legal site but for store hints.
config.substitutions.append(("%{every-site}", "--eager --simplest --set=sites=predicted"))
# Runs the rest of the line, and prints "exit N" for FileCheck.
config.substitutions.append(("%{status}", """sh -c '"$@"; echo "exit $?"' sh"""))
# The build folder may lie in the checkout, whose style would then apply to the files that tests rewrite.
with open(os.path.join(config.test_exec_root, ".clang-format"), "w", encoding="utf-8") as style:
    style.write("DisableFormat: true\n")
