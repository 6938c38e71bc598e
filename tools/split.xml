<tool id="seqodds_split" name="SeqOdds split" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>a run into a collection of tiles</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3168" operation="operation_3359"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
@LINK_INTENSITIES@
@SEQODDS@ split
@INTENSITIES@
@THREADS@
-o tiles &&
ls tiles | sed 's/[.]tar$//' > tile_names.txt
    ]]></command>
    <inputs>
        <expand macro="intensities" help="Usually a tar or zip of an Illumina run folder."/>
        <expand macro="spot_tables"/>
    </inputs>
    <outputs>
        <!-- A failed job's collection is only empty. This dataset turns red, and shows the message. -->
        <data name="tile_names" format="txt" from_work_dir="tile_names.txt" label="${tool.name} on ${on_string}: names of the tiles"/>
        <collection name="tiles" type="list" label="${tool.name} on ${on_string}: tiles">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.tar" directory="tiles" format="tar"/>
        </collection>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <conditional name="source">
                <param name="kind" value="several"/>
                <param name="inputs" value="tile.cif,tile_pos.txt"/>
            </conditional>
            <output name="tile_names" ftype="txt">
                <assert_contents>
                    <has_line line="tile"/>
                </assert_contents>
            </output>
            <output_collection name="tiles" type="list" count="1">
                <element name="tile" ftype="tar">
                    <assert_contents>
                        <has_archive_member path="tile\.locs"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <test expect_num_outputs="2">
            <conditional name="source">
                <param name="kind" value="table"/>
                <param name="input" value="spots_wide.tsv"/>
            </conditional>
            <section name="spots">
                <param name="channels" value="C,A,T,G"/>
            </section>
            <output_collection name="tiles" type="list" count="2"/>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="source">
                <param name="kind" value="one"/>
                <param name="input" value="spots_wide.tsv"/>
            </conditional>
            <section name="spots">
                <param name="measure" value="it's &quot;$HOME&quot;; #1"/>
            </section>
            <assert_stderr>
                <has_text_matching expression="The measurement to use.*Cause: spots_wide\.tsv"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Turns a whole run into a collection with one dataset for each tile. Give the collection to **SeqOdds call**, and Galaxy
calls the tiles side by side, on as many machines as it has. The calls are the same as from the whole run in one job.

**Input**

A tar or zip of an Illumina run folder (CIF, Firecrest or IPAR), its files as several datasets, or a table of in-situ
spots. Files may be compressed, and the format is recognised from the content.

**Output**

A list of tiles, named like ``s_1_0001`` for lane 1, tile 1. Each holds the intensities of all cycles and the positions
of the clusters, which the model uses to take out the light of neighbours.

**Example**

Pack the run's ``Data/Intensities`` folder, with its ``_pos.txt``, ``.locs`` or ``.clocs`` files, and its
``RunInfo.xml``, which says how the cycles divide into reads. Then upload it::

    tar -cf run.tar RunInfo.xml Data/Intensities

**Limits**

- It needs intensities. BCL and FASTQ files hold only finished calls.
- For a spot table, the channels are settled here: leave those fields empty in **SeqOdds call**.
    ]]></help>
    <expand macro="citations"/>
</tool>
