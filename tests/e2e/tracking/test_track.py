"""voxwire track, from detections."""

import numpy as np
import pytest
from scoring import score


def load(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


@pytest.fixture
def track(voxwire, tmp_path):
    def run(rows, *options):
        np.savetxt(tmp_path / "in.txt", rows, "%.8g", ",")
        voxwire("track", "--detections", tmp_path / "in.txt", "-o", tmp_path / "out.txt", *options)
        return load(tmp_path / "out.txt")

    return run


def walk(left, step, frames, top=900):
    return np.array([[f, -1, left + step * f, top, 40, 100, 0.9] for f in frames])


def test_the_scorer_agrees_with_the_published_figures(real_data):
    folder = real_data / "tracking/TUD-Campus"
    scores = score(load(folder / "gt.txt"), load(folder / "sort_result.txt"))
    assert scores == pytest.approx((62.7, 60.6), abs=0.05)


@pytest.mark.parametrize(
    ("sequence", "detections", "best_peers"),
    [
        ("TUD-Campus", "det", (62.7, 69.2)),
        ("PETS09-S2L1", "det", (62.2, 45.8)),
        ("PETS09-S2L1", "det_yolox_nano", (79.0, 65.0)),
    ],
)
def test_it_scores_above_the_best_peer(real_data, track, sequence, detections, best_peers):
    folder = real_data / "tracking" / sequence
    scores = score(load(folder / "gt.txt"), track(load(folder / f"{detections}.txt"), "--flat"))
    assert np.all(np.array(scores) >= best_peers)


def test_footage_across_the_seam_scores_as_at_the_centre(real_data, track):
    folder, scores = real_data / "tracking/PETS09-S2L1", []
    for left in (1536, 3456):
        rows = load(folder / "det_yolox_nano.txt")
        rows[:, 2:4] = (rows[:, 2:4] + [left, 672]) % 3840
        found = track(rows, "--size", "3840x1920")
        found[:, 2:4] = (found[:, 2:4] - [left, 672] + 1000) % 3840 - 1000
        scores.append(score(load(folder / "gt.txt"), found)[1])
    assert scores[0] > 65
    assert scores[1] == pytest.approx(scores[0], abs=0.5)


def test_a_person_who_crosses_the_seam_unseen_is_one_track(track):
    rows = walk(3600, 5, [*range(1, 35), *range(60, 90)])
    rows[:, 2] %= 3840
    found = track(rows, "--size", "3840x1920")
    assert found[:, :2].tolist() == [[frame, 1] for frame in range(1, 90)]
    assert np.abs((found[:, 2] - 3600 - 5 * found[:, 0] + 99) % 3840 - 99).max() < 5
    assert (found[:, 6] == 0).sum() == 25


def test_people_who_pass_each_other_keep_their_tracks(track):
    frames = [*range(1, 28), *range(33, 60)]
    found = track(
        np.vstack([walk(0, 6, range(1, 60)), walk(360, -6, frames), walk(900, 0, [5])]), "--flat"
    )
    assert set(found[:, 1]) == {1, 2}
    assert np.all(np.diff(found[found[:, 1] == 1, 2]) > 0)
    assert np.all(np.diff(found[found[:, 1] == 2, 2]) < 0)


def test_weak_detections_continue_a_track_but_start_none(track):
    rows = np.vstack([walk(0, 2, range(1, 41)), walk(500, 2, range(1, 41))])
    rows[20:, 6] = 0.2
    assert track(rows, "--flat")[:, :2].tolist() == [[frame, 1] for frame in range(1, 41)]


@pytest.mark.parametrize("separator", [", ", ";", "\t", "  "])
def test_a_file_from_a_spreadsheet_gives_the_same_tracks(voxwire, track, tmp_path, separator):
    rows = walk(0.5, 3, range(1, 5))
    expected = track(rows, "--flat")
    lines = ["frame,id,x,y,w,h,score", *(separator.join(map(str, row)) for row in rows[::-1]), ""]
    (tmp_path / "in.txt").write_text("\r\n".join(lines), "utf-8-sig")
    voxwire("track", "--detections", tmp_path / "in.txt", "--flat", "-o", tmp_path / "out.txt")
    assert len(expected) == 4
    assert np.array_equal(load(tmp_path / "out.txt"), expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2;-1;10,5;20;30;40;1", "point for decimals"),
        ("2,-1,10,20", "frame, track"),
        ("2,-1,10,20,30,40,87", "score is 87"),
        ("2,-1,10,nan,30,40,1", "not a number"),
        ("2,-1,10,2000,30,40,1", "below the frame"),
    ],
)
def test_a_bad_line_is_named(voxwire, tmp_path, line, cause):
    (tmp_path / "in.txt").write_text(f"1,-1,10,20,30,40,1\n{line}\n")
    words = ["--detections", tmp_path / "in.txt", "--size", "3840x1920", "-o", tmp_path / "out.txt"]
    message = voxwire("track", *words, fails=True).stderr
    assert "line 2" in message
    assert cause in message
    assert not (tmp_path / "out.txt").exists()
