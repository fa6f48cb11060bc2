import pytest

from supervisor import HostError
from supervisor.files.spool import new_spool


def test_a_second_writer_starts_afresh_and_none_touches_a_file_that_took_the_spools_place(tmp_path):
    with new_spool(tmp_path) as spool:
        for pages in ([[1, 2], [3]], [[4]]):
            with spool.address.open() as written:
                for page in pages:
                    written.append(page)
        assert (list(spool.pages()), list(tmp_path.iterdir())) == ([[4]], [])
        (other := tmp_path / "other").write_text("kept")
        with pytest.raises(HostError), spool.address._replace(path=str(other)).open():
            pass
        assert other.read_text() == "kept"
