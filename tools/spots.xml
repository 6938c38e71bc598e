<tool id="seqodds_spots" name="SeqOdds spots" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>from the microscope images of in-situ sequencing</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3382" operation="operation_3443"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
## The images share a folder, so that their names alone decide their order.
#set $datasets = list($source.images) if $source.kind == 'field' else [$source.archive]
#for $dataset in $datasets
    $link('images', $dataset)
#end for
$link('labels', $source.cells)
@SEQODDS@ spots
#for $dataset in $datasets
    '$path("images", $dataset)'
#end for
#if $source.kind == 'field'
    --tile=$quoted($source.images.element_identifier)
#elif $source.cell_pattern
    --cell-pattern=$quoted($source.cell_pattern)
#end if
#if $source.cells
    --cells '$path("labels", $source.cells)'
#end if
#if $source.pattern
    --pattern=$quoted($source.pattern)
#end if
#if $channels
    --channels=$quoted($channels)
#end if
#if $pdf
    --pdf pages.pdf
#end if
@THREADS@
-o spots.tsv
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <conditional name="source">
            <param name="kind" type="select" label="The images are in">
                <option value="field" selected="true">A collection for each field</option>
                <option value="archive">One dataset: an archive of any number of fields, or a TIFF with all cycles</option>
            </param>
            <when value="field">
                <param name="images" type="data_collection" collection_type="list" format="tiff" label="Images" help="A TIFF for each cycle, taken in the natural order of their names. For many fields, give a nested list: each field gets a job of its own."/>
                <expand macro="text" argument="--pattern" label="Pattern of the names" help="Only if each channel has a file of its own, as in {cycle}_{channel}.tif. It must fit the end of each name in the collection."/>
                <param argument="--cells" type="data" format="tiff" optional="true" label="Cell labels" help="A segmentation of the first cycle, such as Cellpose's masks. For many fields, a list in the same order."/>
            </when>
            <when value="archive">
                <param name="archive" type="data" format="tar,zip,tiff" label="Images"/>
                <expand macro="text" argument="--pattern" label="Pattern of the names" help="The end of each path in the archive, as in {well}_{tile}/cycle{cycle}.tif. It may also hold {channel}, {z} and *. Leave empty for one field with a file for each cycle."/>
                <param argument="--cells" type="data" format="tar,zip,tiff" optional="true" label="Cell labels" help="A segmentation of the first cycle, or an archive with one for each field."/>
                <expand macro="text" argument="--cell-pattern" label="Pattern of the labels' names" help="For many fields, as in {well}_{tile}_cells.tif. Without a dataset of labels, they are sought among the images."/>
            </when>
        </conditional>
        <expand macro="text" argument="--channels" label="Channels" help="In order, as in DAPI,G,T,A,C with - for an unused one; or by name, as in Y5=A,TXR=C,Y3=G,FAM=T. Leave empty if they are named for their bases."/>
        <param argument="--pdf" type="boolean" label="Draw a page for each field" help="It shows the spots over the image, and how far each cycle was moved."/>
    </inputs>
    <outputs>
        <expand macro="table" name="spots" label="spots"/>
        <data name="pages" format="pdf" from_work_dir="pages.pdf" label="${tool.name} on ${on_string}: pages">
            <filter>pdf</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <conditional name="source">
                <param name="kind" value="field"/>
                <param name="images">
                    <collection type="list">
                        <element name="cycle 3" value="images/tile1_cycle3.tif" ftype="tiff"/>
                        <element name="cycle 2" value="images/tile1_cycle2.tif" ftype="tiff"/>
                        <element name="cycle 1" value="images/tile1_cycle1.tif" ftype="tiff"/>
                    </collection>
                </param>
                <param name="cells" value="images/tile1_cells.tif" ftype="tiff"/>
            </conditional>
            <param name="pdf" value="true"/>
            <output name="spots" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="spot\tcell\tx\ty\tsaturated\tcycle1_A\t.*\tcycle3_T\n"/>
                    <has_n_lines min="50" max="85"/>
                </assert_contents>
            </output>
            <output name="pages" ftype="pdf">
                <expand macro="is_pdf" title="SeqOdds spots" pages="1"/>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="source">
                <param name="kind" value="archive"/>
                <param name="archive" value="run.tar" ftype="tar"/>
            </conditional>
            <assert_stderr>
                <has_text text="holds no TIFF"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Lines up the images of all cycles and channels, finds the spots, and measures each one. There is no threshold to tune:
the blur, the noise and the background are learned from each field.

**Input**

TIFF, ImageJ or OME-TIFF files, with a file for each cycle, or for each cycle and channel. Z-stacks are projected. A
nuclear stain is not needed. To give each spot its cell, add a segmentation of the first cycle, such as Cellpose's.

**Output**

A table for **SeqOdds call**, with a row for each spot: its ``cell`` (0 is outside any), ``x`` and ``y`` in the first
cycle, and its height above the background in each cycle and channel. ``saturated`` lists the values that reached the
camera's limit. A cycle that will not line up with the others is left empty, and the job's messages say so.

**Example**

Upload ``cycle1.tif`` to ``cycle11.tif`` as a list. If their channels are a nuclear stain and then the bases G, T, A and
C, type ``DAPI,G,T,A,C`` under *Channels*. For a whole plate, use the workflow *in-situ images to cells*.

**Limits**

- Cycles may be rotated by up to 5 degrees, and must overlap by more than half. Tissue that warps is not followed.
- Memory is about 8 bytes for each pixel of all the planes of one field.
- Convert ND2 and other vendors' formats to OME-TIFF first.
    ]]></help>
    <expand macro="citations"/>
</tool>
