<tool id="seqodds_barcodes" name="SeqOdds barcodes" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>gives each read and cell its library barcode, with a probability</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3168" operation="operation_3933"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
$links('calls', $calls)
$link('library', $library)
@SEQODDS@ barcodes
$paths('calls', $calls)
--library '$path("library", $library)'
#if $column
    --column=$quoted($column)
#end if
--min-probability '$min_probability'
#if $advanced.read
    --read '$advanced.read'
#end if
@FRAME@
#if 'cells' in $extras
    --cells cells.tsv
#end if
#if 'summary' in $extras
    --summary summary.tsv
#end if
#if 'unlisted' in $extras
    --unlisted unlisted.tsv
#end if
--seed '$advanced.seed'
@THREADS@
-o reads.tsv
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <expand macro="calls"/>
        <expand macro="library"/>
        <param argument="--min-probability" type="float" value="0.9" min="0" max="1" label="Least probability at which a read or a cell is assigned" help="Raise it for fewer false assignments, and fewer assigned reads and cells."/>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Also write">
            <option value="cells" selected="true">The barcode of each cell, with its probability (--cells)</option>
            <option value="summary" selected="true">Totals and false-assignment rates (--summary)</option>
            <option value="unlisted" selected="true">Common sequences that the library lacks (--unlisted)</option>
        </param>
        <expand macro="frame"/>
        <section name="advanced" title="Advanced options">
            <param argument="--read" type="text" optional="true" label="Reads that hold the barcode" help="For Illumina calls with several reads: 1, 2, I1 or I2, or I1,I2 to join two.">
                <validator type="regex" message="Give reads between commas: I1,I2">^([Ii]?[0-9]+(, ?[Ii]?[0-9]+)*)?$</validator>
            </param>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table" name="reads" label="reads"/>
        <expand macro="table" name="cells" label="cells">
            <filter>extras and 'cells' in extras</filter>
        </expand>
        <expand macro="table" name="summary" label="summary">
            <filter>extras and 'summary' in extras</filter>
        </expand>
        <expand macro="table" name="unlisted" label="unlisted sequences">
            <filter>extras and 'unlisted' in extras</filter>
        </expand>
    </outputs>
    <tests>
        <test expect_num_outputs="4">
            <param name="calls" value="spot_calls.h5" ftype="h5"/>
            <param name="library" value="barcode_library.tsv"/>
            <param name="column" value="barcode"/>
            <param name="min_probability" value="0.99"/>
            <section name="advanced">
                <param name="read" value="1"/>
            </section>
            <output name="reads" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="501"/>
                    <has_text_matching expression="\n\S+\t[ACGT]{9}\t(1|0\.99)" min="100"/>
                    <has_text_matching expression="\n\S+\t[ACGT]{9}\t0\.9[0-8]" negate="true"/>
                </assert_contents>
            </output>
            <output name="cells" ftype="tabular">
                <assert_contents>
                    <has_text text="second_probability"/>
                    <has_n_lines min="50"/>
                </assert_contents>
            </output>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_text text="decoy_false_rate"/>
                    <has_n_lines n="2"/>
                </assert_contents>
            </output>
            <output name="unlisted" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="note\n[ACGT]{9}\t[1-9][0-9]\t"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <param name="calls" value="spot_calls.h5" ftype="h5"/>
            <param name="library" value="barcode_library.tsv"/>
            <param name="extras" value="summary"/>
            <section name="frame">
                <param name="bases" value="CATG"/>
                <param name="reverse_complement" value="true"/>
                <param name="offset" value="-1"/>
            </section>
            <output name="summary" ftype="tabular">
                <assert_contents>
                    <has_text text="leave out"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <param name="calls" value="spot_calls.h5" ftype="h5"/>
            <param name="library" value="barcode_library.tsv"/>
            <param name="column" value="guide"/>
            <assert_stderr>
                <has_text_matching expression="barcode_library\.tsv.*guide"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Matches each read of an in-situ screen, or an index read, to a library of barcodes, and gives each cell its barcode.
It uses all four probabilities of every base, and allows for junk spots, unlisted sequences, double infections and
spots that strayed from the next cell.

**Inputs**

- Calls from **SeqOdds call**. Give all the calls of a screen at once: they show how common each barcode is.
- The library, as FASTA, a plain list, or a table whose other columns (such as the gene) are copied to the outputs.
  Barcodes are matched from the first cycle; longer ones by their start. For barcodes in two parts, name both columns,
  as in ``guide,ibar``: recombinants are then reported.

**Outputs**

- *Reads*: ``barcode`` is empty unless ``probability`` reaches your limit. The runner-up, the bases as called, and the
  spot's well, tile, cell and position follow.
- *Cells*: ``probability`` is that the cell carries the ``candidate`` and that none of its own spots shows anything
  else. ``barcode`` is empty below your limit. ``second_probability`` is that it carries ``second_barcode``.
- *Summary*: totals, and two estimates of the share of false assignments. If few reads match, ``advice`` says whether
  other channel labels, the other strand or an offset would mend it.
- *Unlisted sequences*: common sequences that the library lacks, such as an empty vector's scaffold.

**Example**

Call a brieflow ``bases`` table, then give the calls and your guide library to this tool. To keep the cells that have
one perturbation, run Galaxy's **Filter** on the cells with the condition ``c7!=''`` and one header line.

**Limits**

- A library has at most 20 million barcodes, of which the first 200 bases are compared.
- Insertions and deletions are not modelled. Barcodes that agree in all the sequenced cycles are never assigned.
- Cell outlines are trusted: one that takes in two cells counts as a cell with two barcodes.
    ]]></help>
    <expand macro="citations"/>
</tool>
