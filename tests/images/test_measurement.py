"""Spots are found and measured in fields whose optics the model does not assume."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from made_up_images import DEPARTURES, Scene
from seqodds.images.measurement import Cycle, measure

SMALL = {"side": 160, "spots": 110, "cycles": 5}


@pytest.fixture(scope="module")
def scene():
    return Scene(**SMALL)


def measured(images):
    return measure([None if image is None else Cycle(list(image)) for image in images], len(images[-1]), 1)


def share_right(scene, found):
    return scene.read_right(found.positions, found.intensities)[0].mean()


@pytest.mark.parametrize(
    "name",
    [
        "sharp spots",
        "halos and uneven sizes",
        "two cycles out of focus",
        "turned by up to 4 degrees",
        "channels 3 pixels apart",
        "two dim channels",
        "two sequences, four cycles",
    ],
)
def test_other_optics(name):
    scene = Scene(**SMALL | DEPARTURES[name])
    found = measured(scene.images)
    is_right, extra = scene.read_right(found.positions, found.intensities)
    assert is_right.mean() > 0.85
    assert extra < 0.06 * scene.spots
    assert scene.error(found) < 0.4


def test_blur_positions_and_heights_are_true(scene):
    found = measured(scene.images)
    distance, nearest = KDTree(scene.xy).query(found.positions)
    assert found.blur == pytest.approx(scene.blur, rel=0.06)
    assert scene.error(found) < 0.08
    assert np.median(distance) < 0.08
    true = np.transpose(scene.light, (0, 2, 1))[..., nearest]
    assert np.nanmedian((found.intensities / np.maximum(true, 1))[true > 100]) == pytest.approx(1, abs=0.06)
    assert abs(np.nanmedian(found.intensities[true == 0])) < 5
    assert not found.is_saturated.any()


def test_wide_spots_are_learned():
    scene = Scene(side=256, cycles=4, spots=50, blur=3.5, brightness=60, texture=5)
    found = measured(scene.images)
    assert found.blur == pytest.approx(3.5, rel=0.1)
    assert share_right(scene, found) > 0.9


def test_overlapping_spots_are_measured_apart():
    scene = Scene(**SMALL | {"spots": 400})
    found = measured(scene.images)
    gap = KDTree(scene.xy).query(scene.xy, 2)[0][:, 1]
    assert scene.read_right(found.positions, found.intensities)[0][(gap > 1.5) & (gap < 3)].mean() > 0.75


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_spots_of_one_base_are_found(share):
    scene = Scene(**SMALL, constant=share)
    found = measured(scene.images)
    assert scene.read_right(found.positions, found.intensities)[0][scene.is_constant].mean() > 0.8


@pytest.mark.parametrize("cycle", [0, 2])
@pytest.mark.parametrize("fault", ["another field", "noise", "black", "absent"])
def test_a_bad_cycle_is_missing_and_the_rest_are_read(scene, cycle, fault):
    images = list(scene.images)
    images[cycle] = {
        "another field": images[1][:, ::-1],
        "noise": np.random.default_rng(1).poisson(200, images[0].shape),
        "black": 0 * images[0],
        "absent": None,
    }[fault]
    found = measured(images)
    assert found.missing == (cycle + 1,)
    assert np.isnan(found.intensities[cycle]).all()
    assert found.frame == (cycle == 0)
    if cycle == 0:
        found.positions[:] = scene.to_first_frame(found.positions, 1)
    assert share_right(scene, found) > 0.85


def test_nuclei_keep_the_frame_of_a_first_cycle_without_spots(scene):
    cycles = [Cycle(list(image), image.sum(axis=0)) for image in scene.images]
    cycles[0] = Cycle(list(np.random.default_rng(1).poisson(200, scene.images[0].shape)), cycles[0].nuclei)
    found = measure(cycles, 4, 1)
    assert (found.missing, found.frame) == ((1,), 0)
    assert share_right(scene, found) > 0.85


def test_cycles_of_two_fields_are_not_mixed(scene):
    found = measured([*scene.images[:3], *(image[:, ::-1] for image in scene.images[3:])])
    assert found.missing == (4, 5)


def test_a_field_without_spots_has_none():
    assert not len(measured(np.random.default_rng(1).poisson(200, (4, 4, 128, 128))).positions)
    assert not len(measured(np.zeros((4, 4, 32, 32))).positions)
    assert len(measured(Scene(**SMALL | {"spots": 0, "texture": 0}, hot_pixels=50).images).positions) == 0


def test_spots_off_the_image_or_in_its_padding_are_missing(scene):
    images = [image.copy() for image in scene.images]
    images[1], images[3][..., :40] = images[1][:, :120], 0
    found = measured(images)
    x, y = found.positions.T
    assert np.isnan(found.intensities[1][:, y > 130]).all()
    assert np.isnan(found.intensities[3][:, x < 30]).all()
    assert np.isfinite(found.intensities[:, :, (abs(x - 100) < 35) & (abs(y - 60) < 35)]).all()
    assert share_right(scene, found) > 0.8


def test_saturated_values_are_marked():
    scene = Scene(**SMALL, brightness=2500, ceiling=4095)
    found = measured(scene.images)
    true = np.transpose(scene.light, (0, 2, 1))[..., KDTree(scene.xy).query(found.positions)[1]]
    assert found.is_saturated[(true > 4500) & np.isfinite(found.intensities)].mean() > 0.95
    assert found.is_saturated[true < 2000].mean() < 0.02


def test_the_scale_and_the_threads_change_nothing(scene):
    found = measured(scene.images)
    assert np.array_equal(measure(scene.as_cycles(), 4, 3).intensities, found.intensities, equal_nan=True)
    scaled = measured([image / 2**16 for image in scene.images])
    np.testing.assert_allclose(scaled.intensities * 2**16, found.intensities, atol=1)
