from support import ROOT, run_python

# A stand-in for torch's import, which is all that the module looks for.
SCRIPT = """
import gc, sys, types, weakref
def keeps_the_globals_in_a_cycle(): pass
early = open("early.txt", "w")
sys.modules["collecting"] = collecting = types.ModuleType("collecting")
exec(open(sys.argv[1]).read(), vars(collecting))
with collecting.paused_collection():
    sys.modules["torch"] = types.ModuleType("torch")
assert gc.get_freeze_count() and gc.isenabled()

early.write("kept")

with collecting.paused_collection():
    class Garbage: pass
alive = weakref.ref(Garbage)
del Garbage
gc.collect()
assert alive() is None
"""


def test_freezing_torch_leaves_the_callers_objects_to_be_collected_and_closed(tmp_path):
    run_python("-c", SCRIPT, ROOT / "hf_pcmorl" / "collecting.py", cwd=tmp_path)
    assert (tmp_path / "early.txt").read_text() == "kept"
