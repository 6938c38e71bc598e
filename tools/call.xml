<tool id="seqodds_call" name="SeqOdds call" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>bases from raw intensities</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3168" operation="operation_3185"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
@LINK_INTENSITIES@
#if $known.kind == 'library'
    $link('library', $known.library)
#elif $known.kind == 'reference'
    $link('reference', $known.reference)
#end if
@SEQODDS@ call
@INTENSITIES@
#if $reads
    --reads '$reads'
#end if
--model '$model'
#if $advanced.frequencies.base_frequencies == 'given'
    --base-frequencies '$advanced.frequencies.a,$advanced.frequencies.c,$advanced.frequencies.g,$advanced.frequencies.t'
#else
    --base-frequencies '$advanced.frequencies.base_frequencies'
#end if
$advanced.pool
#if $cycles
    --cycles '$cycles'
#end if
#if $known.kind == 'library'
    --library '$path("library", $known.library)'
    #if $known.column
        --column=$quoted($known.column)
    #end if
#elif $known.kind == 'reference'
    --reference '$path("reference", $known.reference)'
#end if
@THREADS@
-o calls.h5
    ]]></command>
    <inputs>
        <expand macro="intensities" help="To call the tiles from SeqOdds split, switch this field to Dataset collection: each gets a job of its own."/>
        <expand macro="reads" help="Leave empty for a single read, or if the run has its RunInfo.xml."/>
        <param argument="--model" type="select" label="Model">
            <option value="full" selected="true">Full, with phasing and neighbours</option>
            <option value="seraphim">Seraphim, the published model of Corrada Bravo and Irizarry</option>
        </param>
        <param argument="--cycles" type="text" value="" optional="true" label="Cycles to call" help="A first and a last cycle, such as 1-9. Leave empty for all.">
            <validator type="regex" message="Give a first and a last cycle, such as 1-9">^([0-9]+-[0-9]+)?$</validator>
        </param>
        <conditional name="known">
            <param name="kind" type="select" label="Known sequence" help="Reads that match it help to learn the model. No call is pulled toward it.">
                <option value="none" selected="true">None</option>
                <option value="library">A library of barcodes</option>
                <option value="reference">A small genome, such as phiX</option>
            </param>
            <when value="none"/>
            <when value="library">
                <expand macro="library"/>
            </when>
            <when value="reference">
                <param argument="--reference" type="data" format="fasta,fasta.gz" label="Reference genome"/>
            </when>
        </conditional>
        <expand macro="spot_tables"/>
        <section name="advanced" title="Advanced options">
            <conditional name="frequencies">
                <param argument="--base-frequencies" type="select" label="Base frequencies">
                    <option value="uniform" selected="true">A quarter each, which favours no allele</option>
                    <option value="estimate">Estimate them from the data</option>
                    <option value="given">As given here</option>
                </param>
                <when value="uniform"/>
                <when value="estimate"/>
                <when value="given">
                    <param name="a" type="float" value="0.25" min="0.001" max="1" label="Share of A"/>
                    <param name="c" type="float" value="0.25" min="0.001" max="1" label="Share of C"/>
                    <param name="g" type="float" value="0.25" min="0.001" max="1" label="Share of G"/>
                    <param name="t" type="float" value="0.25" min="0.001" max="1" label="Share of T"/>
                </when>
            </conditional>
            <param argument="--pool" type="boolean" truevalue="--pool" falsevalue="" label="Fit all tiles together" help="For tiles of one run that each have too few clusters to be fitted well alone."/>
        </section>
    </inputs>
    <outputs>
        <data name="calls" format="h5" from_work_dir="calls.h5" label="${tool.name} on ${on_string}: calls"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <conditional name="source">
                <param name="kind" value="one"/>
                <param name="input" value="tile.cif" ftype="binary"/>
                <param name="positions" value="tile_pos.txt"/>
            </conditional>
            <output name="calls" ftype="h5">
                <assert_contents>
                    <has_h5_keys keys="tiles/0,tiles/0/positions"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="source">
                <param name="kind" value="one"/>
                <param name="input" value="run.tar" ftype="tar"/>
            </conditional>
            <param name="reads" value="20,I6,20"/>
            <param name="model" value="seraphim"/>
            <section name="advanced">
                <conditional name="frequencies">
                    <param name="base_frequencies" value="given"/>
                    <param name="a" value="0.3"/>
                    <param name="c" value="0.2"/>
                </conditional>
                <param name="pool" value="true"/>
            </section>
            <output name="calls" ftype="h5">
                <assert_contents>
                    <has_h5_keys keys="tiles/1/positions,tiles/1/reads/2"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="source">
                <param name="kind" value="several"/>
                <param name="inputs" value="tile.cif,tile_pos.txt"/>
            </conditional>
            <conditional name="known">
                <param name="kind" value="reference"/>
                <param name="reference" value="genome.fasta"/>
            </conditional>
            <section name="advanced">
                <conditional name="frequencies">
                    <param name="base_frequencies" value="estimate"/>
                </conditional>
            </section>
            <output name="calls" ftype="h5">
                <assert_contents>
                    <has_h5_keys keys="tiles/0/positions"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="source">
                <param name="kind" value="one"/>
                <param name="input" value="spots_two_colour.tsv"/>
            </conditional>
            <section name="spots">
                <param name="dyes" value="A=red+green,C=red,G=dark,T=green"/>
            </section>
            <param name="cycles" value="1-8"/>
            <conditional name="known">
                <param name="kind" value="library"/>
                <param name="library" value="barcode_library.tsv"/>
            </conditional>
            <output name="calls" ftype="h5">
                <assert_contents>
                    <has_h5_keys keys="tiles/0/positions"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="source">
                <param name="kind" value="one"/>
                <param name="input" value="genome.fasta"/>
            </conditional>
            <assert_stderr>
                <has_text_matching expression="genome\.fasta"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Fits a statistical model to the raw fluorescence of each tile, and gives every cluster, in every cycle, a probability
for each of A, C, G and T. It needs no reference or control lane. Stalled cycles, heavy lag and junk spots are
found and allowed for, and qualities fall where the model does not fit.

**Inputs**

- A tar or zip of an Illumina run folder, with a CIF file for each cycle and tile; or the tiles that **SeqOdds split**
  makes of it.
- One CIF file that holds all the cycles of a tile, with its positions if you have them.
- Firecrest ``_int.txt`` or ``_sig2.txt``, or IPAR ``_int.txt.p``.
- A table of in-situ spots (CSV, TSV or Parquet), long like brieflow's ``bases`` table, or wide with a column for each
  cycle and channel. Each well and tile is fitted by itself.

Files may be compressed. The format is recognised from the content, so it does not matter that Galaxy labels a CIF
*binary* or a Firecrest file *interval*. Keep Illumina's names, such as ``s_1_0001.cif``: they give the lane and tile.

**Output**

A calls file (HDF5) with the probabilities, each read's signal-to-noise ratio and entropy, and the fitted model.
**SeqOdds fastq** turns it into reads, **SeqOdds qc** into a report, and **SeqOdds barcodes** into barcodes.

**Example**

For a paired run of 2 x 37 cycles with an 8-cycle index, upload a tar of the run's ``Data/Intensities`` folder, and
enter ``37,I8,37`` under *Cycles in each read*.

**Limits**

- It needs intensities. BCL and FASTQ files hold only finished calls.
- Memory follows the largest tile, not the run.
- A cycle in which a cluster has four zeros was not measured, and is called N.
    ]]></help>
    <expand macro="citations">
        <expand macro="seraphim_citation"/>
    </expand>
</tool>
