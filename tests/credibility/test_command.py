import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord

import seqodds as package
from seqodds.boltzmann.credibility.pairwise import credibility

LEFT, RIGHT = "ACGTTGCAAGGCTTAACCGGATATCGCGTAGC", "TTGACCATGGCAAGTCGATCGGATTACAGGCA"
QUERY, TARGET = LEFT + RIGHT, "GGGGG" + LEFT + "CCC" + RIGHT + "AAAA"
TRUE_PAIRS = [(i + 1, i + 6 + 3 * (i >= 32)) for i in range(64)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("q.fa").write_text(f">q\n{QUERY}\n>r\n{reverse_complement(QUERY)}\n>r\n{LEFT}\n")
    Path("t.fa").write_text(f">t\n{TARGET}\n")


def rows(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def positions(reference):
    found = [row for row in rows(Path("pairs.tsv").read_text()) if row["reference"] == reference]
    return [(int(row["query_position"]), int(row["target_position"])) for row in found]


def pages(path):
    return len(re.findall(rb"/Type /Page\b", Path(path).read_bytes()))


def test_the_tables_agree_with_the_library_and_each_other(seqodds):
    outputs = "--distribution", "d.tsv", "--pairs", "pairs.tsv"
    table = rows(seqodds("credibility", "q.fa", "t.fa", "--level", "0.9,0.999", *outputs).out)
    found = credibility(QUERY, TARGET)
    assert [row["query_record"] for row in table] == ["1", "2", "3"]
    assert float(table[0]["score"]) == 64 * 5 - 24
    for name, reference in found.references.items():
        own = [r for r in rows(Path("d.tsv").read_text()) if (r["query_record"], r["reference"]) == ("1", name)]
        cumulative = np.cumsum([float(row["probability"]) for row in own])
        assert cumulative[-1] == pytest.approx(1, abs=1e-9)
        for level, column in ((0.9, f"{name}_limit"), (0.999, f"{name}_limit_0.999")):
            assert table[0][column] == own[np.searchsorted(cumulative, level)]["differences"]
        relative = reference.limit(0.9) / (len(reference.pairs) + found.expected_pairs)
        assert float(table[0][f"{name}_relative_limit"]) == pytest.approx(relative, rel=1e-5)
    assert positions("optimal")[:30] == TRUE_PAIRS[:30]


def test_both_strands(seqodds):
    forward, reverse, _ = rows(seqodds("credibility", "q.fa", "t.fa", "--both-strands").out)
    assert {name for name in forward if forward[name] != reverse[name]} == {"query", "query_record", "strand"}


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_many_reads_get_the_results_of_each_alone(seqodds, mode):
    random = np.random.default_rng(1)
    genome = "".join(random.choice(list("ACGT"), 1500))
    genome += genome[:100]
    reads = [genome[start : start + 40 + start % 2 * 30] for start in range(0, 1560, 67)]
    reads += [reverse_complement(read) for read in reads[:4]] + ["".join(random.choice(list("ACGT"), 40)), "NNNN"]
    reads += [genome[500:520] + genome[520 + gap : 540 + gap] for gap in (3, 15, 21)]
    Path("q.fa").write_text("".join(f">{number}\n{read}\n" for number, read in enumerate(reads)))
    Path("t.fa").write_text(f">t\n{genome}\n")
    table = rows(seqodds("credibility", "q.fa", "t.fa", "--mode", mode, "--pairs", "pairs.tsv").out)
    alone = [credibility(read, genome, package.Scoring.of("dna", mode=mode)) for read in reads]
    assert [(float(row["score"]), row["strand"]) for row in table] == [(one.score, one.strand) for one in alone]
    assert [j - 1 for _, j in positions("optimal")] == [j for one in alone for _, j in one.optimal.pairs.positions]


def test_samples_repeat_on_any_threads_and_can_be_read_back(seqodds):
    for threads in (1, 3):
        seqodds("credibility", "q.fa", "t.fa", "--samples", 4, "--fasta", f"{threads}.fa", "--threads", threads)
    assert Path("1.fa").read_text() == Path("3.fa").read_text()
    Path("back.fa").write_text("".join(Path("1.fa").read_text().splitlines(keepends=True)[:24]))
    table = rows(seqodds("credibility", "q.fa", "t.fa", "--alignment", "back.fa", "--pairing", "zip").out)
    assert len(table) == 6
    assert table[0]["given_mean_differences"] == table[0]["optimal_mean_differences"]
    assert table[1]["given_mean_differences"] == table[1]["centroid_mean_differences"]


ROWS = f"-----{LEFT}---{RIGHT}----", TARGET
FORMATS = {
    "fasta": f">q one\n{ROWS[0].lower()}\n\n>t\n{ROWS[1][:30]}\n{ROWS[1][30:]}\n",
    "clustal": "CLUSTAL W (1.83) multiple sequence alignment\n\n\n"
    + "".join(f"q     {ROWS[0][part]}\nt     {ROWS[1][part]}\n\n" for part in (slice(60), slice(60, None))),
    "stockholm": f"# STOCKHOLM 1.0\nq  {ROWS[0].replace('-', '.')}\nt  {ROWS[1]}\n//\n",
}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("sequences", [(), ("q.fa", "t.fa")])
def test_a_users_alignment(seqodds, kind, sequences):
    Path("a.dat").write_bytes(gzip.compress(FORMATS[kind].replace("\n", "\r\n").encode("utf-8-sig")))
    (row,) = rows(seqodds("credibility", *sequences, "--alignment", "a.dat", "--pairs", "pairs.tsv").out)
    assert positions("given") == TRUE_PAIRS
    expected = credibility(QUERY, TARGET, given=np.array(TRUE_PAIRS) - 1).references["given"]
    assert float(row["given_mean_differences"]) == pytest.approx(expected.distribution.mean, rel=1e-5)


def test_a_local_alignment_is_placed_within_its_sequences_on_either_strand(seqodds):
    Path("a.fa").write_text(f">t\n{RIGHT}\n>q\n{RIGHT}\n")
    seqodds("credibility", "q.fa", "t.fa", "--alignment", "a.fa", "--pairs", "pairs.tsv")
    assert positions("given") == TRUE_PAIRS[32:]
    for letters, ranges in ((RIGHT, ("32-1", "41-72")), (reverse_complement(RIGHT), ("1-32", "72-41"))):
        Path("a.fa").write_text(f">r/{ranges[0]}\n{letters}\n>t/{ranges[1]}\n{letters}\n")
        (row,) = rows(seqodds("credibility", "q.fa", "t.fa", "--alignment", "a.fa", "--pairs", "pairs.tsv").out)
        assert (row["strand"], row["query_record"]) == ("-", "2")
        assert positions("given") == [(65 - i, j) for i, j in TRUE_PAIRS[32:]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("hello\nthere\n", "not a whole alignment"),
        (FORMATS["stockholm"][:-4], "closing //"),
        (FORMATS["fasta"][:-9], "not aligned"),
        (">q\nAAAAAAA\n>t\nAAAAAAA\n", "not in the sequence"),
        (">q\nTTG\n>t\nTTG\n", "several places"),
        (">x\nTTG\n>y\nTTG\n", "names of a query and a target"),
    ],
)
def test_a_bad_alignment_gets_one_line_and_no_output(seqodds, text, message):
    Path("a.dat").write_text(text)
    printed = seqodds("credibility", "q.fa", "t.fa", "--alignment", "a.dat", "-o", "out.tsv", status=1)
    assert message in printed.err and printed.err.count("\n") == 1
    assert not Path("out.tsv").exists()


HEADER = "query\ttarget\tscore\tlog10_p\tstrand\tquery_record\ttarget_record\n"
LISTED = "r\tt\t160\t-15.5\t+\t3\t1\nr\tt\t296\t-1314.4685\t-\t2\t1\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + LISTED,
        LISTED + HEADER,
        "My pairs;;\n" + (HEADER.upper() + LISTED + "\n").replace("\t", ";").replace(".", ",").replace("\n", "\r\n"),
    ],
)
def test_listed_pairs_keep_their_order_strand_and_significance(seqodds, text):
    Path("p.tsv").write_text(text)
    printed = seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv", "--pairs", "pairs.tsv")
    found = [(row["query_record"], row["score"], row["log10_p"]) for row in rows(printed.out)]
    assert found == [("3", "160", "-15.5"), ("2", "296", "-1314.4685")]
    assert positions("optimal")[32] == (64, 6)
    assert not printed.err


def test_pvalues_own_table_with_or_without_its_header(seqodds):
    listed = seqodds("pvalue", "q.fa", "t.fa", "--both-strands", "--precision", 0.5, "--quiet").out
    for text in (listed, listed.partition("\n")[2]):
        Path("p.tsv").write_text(text)
        table = rows(seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv").out)
        assert [float(row["log10_p"]) for row in table] == [float(row["log10_p"]) for row in rows(listed)]


def test_a_pair_with_several_hits_is_measured_once(seqodds):
    line = "q\tt\t100\t32\t0\t0\t1\t32\t6\t37\t1e-15\t60\n"
    Path("hits.tsv").write_text(line + line.replace("6\t37", "41\t72"))
    Path("q.fa").write_text(f">q\n{QUERY}\n")
    listed = seqodds("pvalue", "q.fa", "t.fa", "--hits", "hits.tsv", "--precision", 0.5, "--quiet").out
    for text in (listed, listed.partition("\n")[2]):
        Path("p.tsv").write_text(text)
        (row,) = rows(seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv").out)
        assert float(row["log10_p"]) == float(rows(listed)[1]["log10_p"])


def test_a_listed_pair_finds_its_alignment_whichever_row_is_first(seqodds):
    Path("both.fa").write_text(f">r\n{reverse_complement(QUERY)}\n>t\n{TARGET}\n")
    Path("a.fa").write_text(f">t\n{ROWS[1]}\n>r\n{ROWS[0]}\n")
    Path("p.tsv").write_text("query\ttarget\tlog10_p\tstrand\nr\tt\t-30\t-\n")
    seqodds("credibility", "both.fa", "--significance", "p.tsv", "--alignment", "a.fa", "--pairs", "pairs.tsv")
    assert positions("given") == [(65 - i, j) for i, j in TRUE_PAIRS]


def test_a_table_for_other_scores_is_refused(seqodds):
    Path("p.tsv").write_text(HEADER + LISTED)
    printed = seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv", "--match", 4, "-o", "out.tsv", status=1)
    assert "the score is 128, but the table's p-value is for a score of 160" in printed.err
    assert not Path("out.tsv").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + LISTED[:-9], "line 3: truncated"),
        (HEADER + LISTED.replace("r", "x"), "no usable query is named 'x'"),
        (HEADER + LISTED.replace("-15.5", "low"), "not a possible log10_p"),
        ("query\ttarget\tlog10_p\nr\tt\t-3\n", "2 query records are named 'r'"),
        (">q\nACGT\n", "not a table from 'pvalue'"),
    ],
)
def test_a_bad_table(seqodds, text, message):
    Path("p.tsv").write_text(text)
    assert message in seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv", status=1).err


def test_a_header_alone_gives_empty_outputs(seqodds):
    Path("p.tsv").write_text(HEADER)
    printed = seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv", "--pdf", "a.pdf")
    assert printed.out.startswith("query\ttarget\tscore\tlog10_p") and not rows(printed.out)
    assert pages("a.pdf") == 1


def test_the_pdf_has_an_overview_and_a_page_for_each_pair(seqodds):
    Path("q.fa").write_text(f">$\\frac{{$\n{QUERY}\n>none\nNNNNN\n")
    Path("p.tsv").write_text("query\ttarget\tlog10_p\n$\\frac{$\tt\t-35\nnone\tt\t0\n")
    seqodds("credibility", "q.fa", "t.fa", "--significance", "p.tsv", "--pdf", "a.pdf")
    assert pages("a.pdf") == 3


@pytest.mark.parametrize("options", [("--level", 1), ("--level", 95), ("--temperature", 0), ("--samples", 3)])
def test_senseless_options_are_refused_before_any_output(seqodds, options):
    assert not seqodds("credibility", "q.fa", "t.fa", *options, status=2).out


def test_the_library_takes_letters_records_and_files():
    found = [package.credibility(QUERY, target) for target in (TARGET, SeqRecord(Seq(TARGET)), "t.fa", Path("t.fa"))]
    assert len({repr(result) for result in found}) == 1
    assert f"limit={found[0].centroid.limit(0.95)}," in repr(found[0].centroid)
    with pytest.raises(ValueError, match=r"q\.fa: it holds 3 sequences"):
        package.credibility("q.fa", "t.fa")
