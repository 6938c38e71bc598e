import gzip
from dataclasses import replace

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from scipy import stats

from seqodds.errors import UsageError
from seqodds.intensities.read import read_tiles
from seqodds.intensities.tile import is_missing
from seqodds.simulate.chemistry import phasing_matrix
from seqodds.simulate.library import draw_library, letters
from seqodds.simulate.settings import Settings
from seqodds.simulate.tile import simulate_tile

# With every effect off, a cluster shows 1000 times its dye's yield in one channel. Each test turns one effect on.
EFFECTS = (
    "mixed lag lead decay build_up brightness_spread crosstalk cycle_jitter bleed noise signal_noise noise_correlation"
)
IDEAL = Settings(clusters=3000, reads="12", brightness=1000, **dict.fromkeys(EFFECTS.split(), 0))
YIELDS = np.array([1000, 900, 1100, 850])[:, None]


def simulate(**changes):
    """The tile, its signal in units of a whole cluster, and the ideal signal."""
    tile, bases = simulate_tile(replace(IDEAL, **changes))
    return tile, tile.intensities / YIELDS, (bases.T[:, None] == np.arange(4)[:, None]).astype(float)


def reads_of(settings):
    return [letters(bases) for bases in simulate_tile(settings)[1]]


def test_an_ideal_tile_shows_its_true_bases():
    _, signal, ideal = simulate()
    assert np.array_equal(signal, ideal)


def test_lag_alone_is_binomial():
    expected = stats.binom.pmf(np.arange(1, 31), np.arange(1, 26)[:, None], 0.9)
    assert phasing_matrix(25, 30, lag=0.1, lead=0) == pytest.approx(expected, abs=1e-6)


def test_phasing_matches_strands_followed_one_by_one():
    settings = replace(IDEAL, clusters=1, amplicon=True, lag=0.08, lead=0.05)
    template = draw_library(settings).haplotypes[0]
    reached = np.random.default_rng(0).choice(3, (12, 50_000), p=[0.08, 0.87, 0.05]).cumsum(axis=0)
    expected = [[np.mean((template[at - 1] == base) & (at > 0)) for base in range(4)] for at in reached]
    assert (simulate_tile(settings)[0].intensities / YIELDS)[..., 0] == pytest.approx(np.array(expected), abs=0.01)


def test_decay_restarts_in_each_read():
    _, signal, _ = simulate(decay=0.05, reads="8,I3,5")
    expected = 0.95 ** np.array([*range(8), *range(3), *range(5)])
    assert np.median(signal.sum(axis=1), axis=1) == pytest.approx(expected, abs=0.01)


def test_t_dye_builds_up():
    _, signal, expected = simulate(build_up=0.02)
    for cycle in range(11, 0, -1):
        expected[cycle, 3] += 0.02 * expected[:cycle, 3].sum(axis=0)
    assert np.abs(signal - expected).max() < 0.001


def test_crosstalk_is_mostly_within_a_laser():
    tile, _, ideal = simulate(crosstalk=1)
    leak = np.linalg.lstsq(ideal[0].T, tile.intensities[0].T)[0] / YIELDS  # [dye, channel]
    assert leak[0, 1] > 0.5 and leak[2, 3] > 0.3 and leak[:2, 2:].max() < 0.05


@pytest.mark.parametrize("bleed", [0.3, -0.3])
def test_bleed_follows_distance(bleed):
    tile, signal, ideal = simulate(bleed=bleed, density=0.05, clusters=1000)
    squared = np.square(tile.positions[:, None] - tile.positions).sum(axis=2)
    light = ideal @ (np.exp(-squared / (2 * IDEAL.bleed_width**2)) - np.eye(1000))
    fit = stats.linregress(light.ravel(), (signal - ideal).ravel())
    assert fit.slope == pytest.approx(bleed, rel=0.06) and abs(fit.rvalue) > 0.95
    assert 1000 / np.ptp(tile.positions, axis=0).prod() == pytest.approx(0.05, rel=0.02)


def test_a_bad_cycle_is_dim_over_one_patch():
    tile, signal, _ = simulate(bad_cycles=(5,), bad_area=0.2, bad_gain=0.1)
    total = signal.sum(axis=1)
    dim = total[4] < 0.55
    assert dim.mean() == pytest.approx(0.2, abs=0.01)
    assert total[4].min() == pytest.approx(0.1, abs=0.01)
    assert tile.positions[dim].var(axis=0).sum() < 0.5 * tile.positions.var(axis=0).sum()
    assert np.all(np.delete(total, 4, axis=0) == 1)


@pytest.mark.parametrize(("heavy_tails", "law"), [(0, stats.norm()), (0.2, stats.t(5))])
def test_noise_has_the_stated_law(heavy_tails, law):
    _, signal, ideal = simulate(noise=0.2, noise_correlation=0.4, heavy_tails=heavy_tails)
    noise = (signal - ideal) * YIELDS / 200
    assert stats.kstest(noise[:, 0].ravel(), law.cdf).statistic < 0.01
    assert np.corrcoef(noise[:, 0].ravel(), noise[:, 3].ravel())[0, 1] == pytest.approx(0.4, abs=0.03)


def test_truth_is_the_stronger_template_of_a_mixed_cluster():
    _, signal, ideal = simulate(mixed=0.3)
    own = (signal * ideal).sum(axis=1).min(axis=0)
    assert np.mean(own < 0.9) == pytest.approx(0.3, abs=0.03) and own.min() >= 0.499


def test_missing_cycles():
    assert is_missing(simulate(missing=0.1, noise=0.1)[0].intensities).mean() == pytest.approx(0.1, abs=0.01)


def test_mates_face_each_other_and_indexes_are_few():
    settings = replace(IDEAL, clusters=300, reads="20,I6,20", insert_size=100, at_share=0.8, indexes=3)
    ((_, genome),) = draw_library(settings).records()
    assert (genome.count("A") + genome.count("T")) / len(genome) == pytest.approx(0.8, abs=0.02)
    reads = reads_of(settings)
    strands = [genome if read[:20] in genome else reverse_complement(genome) for read in reads]
    inserts = [
        strand.index(reverse_complement(read[26:])) + 20 - strand.index(read[:20])
        for read, strand in zip(reads, strands, strict=True)
    ]
    assert np.mean(inserts) == pytest.approx(100, abs=3)
    assert 100 < strands.count(genome) < 200
    assert len({read[20:26] for read in reads}) == 3


def test_an_amplicon_carries_its_variants_at_the_stated_frequency():
    settings = replace(IDEAL, reads="30", amplicon=True, variants=3, variant_frequency=0.1)
    library, reads = draw_library(settings), reads_of(settings)
    plain = library.records()[0][1][:30]
    changed = list(plain)
    for _, position, reference, variant in library.variants():
        assert plain[position - 1] == reference != variant
        changed[position - 1] = variant
    assert len(library.variants()) == 3 and set(reads) == {plain, "".join(changed)}
    assert reads.count(plain) / len(reads) == pytest.approx(0.9, abs=0.02)


def test_only_the_seed_and_the_tile_number_change_the_result():
    settings = Settings(clusters=5000, reads="6", bad_cycles=(2,), missing=0.01)

    def intensities(**options):
        return simulate_tile(settings, **options)[0].intensities

    assert np.array_equal(intensities(threads=1), intensities(threads=3))
    assert not np.array_equal(intensities(), intensities(seed=2))
    assert not np.array_equal(intensities(), intensities(number=2))


def test_a_reference_as_people_save_it(tmp_path):
    path = tmp_path / "dataset_1.dat"
    path.write_bytes(gzip.compress("\ufeff>one note\r\nacgu-ac\r\nGT\r\n\r\n>two\r\nGGNRC".encode()))
    settings = replace(IDEAL, reference=path, clusters=50)
    one, two = draw_library(settings).records()
    assert one == ("one", "ACGTACGT") and two[1][:2] + two[1][4:] == "GGC"
    # Reads longer than their fragment go on into one adapter.
    assert len({read[8:] for read in reads_of(settings) if read.startswith("ACGTACGT")}) == 1


def test_settings_are_checked_in_python_too():
    with pytest.raises(UsageError, match="lag must be from"):
        Settings(lag=float("nan"))


@pytest.mark.parametrize(("name", "tiles"), [("tile.cif", 1), ("run.tar", 2), ("run", 2)])
def test_each_format_reads_back(seqodds, tmp_path, name, tiles):
    output, truth, table = tmp_path / name, tmp_path / "truth.fa", tmp_path / "variants.tsv"
    options = ["--clusters", 40, "--reads", "5,I2", "--variants", 2, "--tiles", tiles, "--seed", 7]
    seqodds("simulate", "-o", output, "--truth", truth, "--variant-table", table, *options)
    settings = Settings(clusters=40, reads="5,I2", variants=2)
    expected = [simulate_tile(settings, 7, number=number + 1) for number in range(tiles)]
    for tile, (made, _) in zip(read_tiles([output]), expected, strict=True):
        assert np.array_equal(tile.intensities, made.intensities)
        assert np.array_equal(tile.positions, made.positions)
    reads = [str(record.seq) for record in SeqIO.parse(truth, "fasta")]
    assert reads == [letters(part) for _, bases in expected for row in bases for part in (row[:5], row[5:])]
    assert len(table.read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("-o x.cif --tiles 2", 2, "holds one tile"),
        ("-o x.tar.gz", 2, "give --format"),
        ("-o x.cif --truth x_pos.txt", 2, "two outputs"),
        ("-o x.cif --reads 36,,4", 2, "must look like"),
        ("-o x.cif --bad-cycles 37", 2, "not among the cycles"),
        ("-o x.cif --clusters 5000000 --reads 300", 2, "over the limit"),
        ("-o x.cif --variants 6000", 2, "cover only 5000"),
        ("-o kept --truth t.fa", 2, "new or empty folder"),
        ("-o x.cif --reference kept/protein.fa", 1, "not a letter of DNA"),
        ("-o x.cif --truth t.fa --positions absent/pos.txt", 1, "No such file"),
    ],
)
def test_refusals_write_nothing(seqodds, tmp_path, monkeypatch, options, status, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/protein.fa").write_text(">p\nMKLVEEQ\n")
    assert cause in seqodds("simulate", *options.split(), status=status).err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["kept", "protein.fa"]
