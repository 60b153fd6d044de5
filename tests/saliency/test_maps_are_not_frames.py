import shutil

from warmsight import load_dataset


def test_maps_written_into_a_data_set_are_not_read_as_its_frames(cli, scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "data")
    frames = data / "images/test"
    assert cli("saliency", frames, "--method", "spectral-residual", "--out", frames / "maps").status == 0
    assert len(load_dataset(data, "test")) == 6
    assert len(cli("detect", frames).out.splitlines()) == 6
    assert len(cli("detect", frames / "maps").out.splitlines()) == 6
