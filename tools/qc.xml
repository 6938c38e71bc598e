<tool id="seqodds_qc" name="SeqOdds qc" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>reports what went wrong in a run, where and why</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3572" operation="operation_3218"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
$links('calls', $calls)
#if $control.kind == 'reference'
    $link('reference', $control.reference)
#elif $control.kind == 'library'
    $link('library', $control.library)
#end if
#if $advanced.vendor
    $links('vendor', $advanced.vendor)
#end if
@SEQODDS@ qc
$paths('calls', $calls)
--name=$quoted($name)
#if $control.kind == 'reference'
    --reference '$path("reference", $control.reference)'
    $control.circular
    --max-mismatches '$control.max_mismatches'
#elif $control.kind == 'library'
    --library '$path("library", $control.library)'
    #if $control.column
        --column=$quoted($control.column)
    #end if
    #set $frame = $control.frame
@FRAME@
#end if
#if $advanced.read
    --read '$advanced.read'
#end if
#if $advanced.vendor
    --vendor $paths('vendor', $advanced.vendor)
    #if $advanced.vendor_encoding
        --vendor-encoding '$advanced.vendor_encoding'
    #end if
#end if
#if 'json' in $extras
    --json numbers.json
#end if
#if 'tiles' in $extras
    --tiles tiles.tsv
#end if
#if 'cycles' in $extras
    --cycles cycles.tsv
#end if
#if 'html' in $extras
    --html report.html
#end if
#if 'multiqc' in $extras
    --multiqc seqodds_mqc.txt
#end if
#if 'figures' in $extras
    --figures figures
#end if
@THREADS@
--pdf report.pdf
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <expand macro="calls"/>
        <expand macro="text" argument="--name" label="Name of the sample" help="The report's title. Leave empty for the name of the intensities."/>
        <conditional name="control">
            <param name="kind" type="select" label="Compare the reads with" help="Problems are found without one. With one, the report also shows the errors that were really made.">
                <option value="none" selected="true">Nothing</option>
                <option value="reference">A control genome, such as phiX</option>
                <option value="library">A barcode library</option>
            </param>
            <when value="none"/>
            <when value="reference">
                <param argument="--reference" type="data" format="fasta,fasta.gz" label="Control genome"/>
                <param argument="--circular" type="boolean" truevalue="--circular" falsevalue="--no-circular" checked="true" label="The genome is circular" help="Reads may then run round its end."/>
                <param argument="--max-mismatches" type="integer" value="3" min="0" max="30" label="Most mismatches in a read that maps"/>
            </when>
            <when value="library">
                <expand macro="library"/>
                <expand macro="frame"/>
            </when>
        </conditional>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Besides the PDF, write">
            <option value="tiles">A table of tiles (--tiles)</option>
            <option value="cycles">A table of cycles (--cycles)</option>
            <option value="json">Every number, as JSON (--json)</option>
            <option value="html">The report as a web page, to download (--html)</option>
            <option value="multiqc">A table for MultiQC's Custom Content (--multiqc)</option>
            <option value="figures">Each figure by itself, as PNG (--figures)</option>
        </param>
        <section name="advanced" title="Advanced options">
            <param argument="--read" type="text" optional="true" label="The one read to compare" help="1, 2, I1 or I2. Leave empty for all but the index reads.">
                <validator type="regex" message="Give one read: 1, 2, I1 or I2">^([Ii]?[0-9]+)?$</validator>
            </param>
            <param argument="--vendor" type="data" format="txt,fastq.gz,fastqsanger.gz" multiple="true" optional="true" label="Another caller's reads of the same tiles" help="FASTQ, qseq, or _seq with _prb files. They are shown beside ours."/>
            <param argument="--vendor-encoding" type="select" optional="true" label="Their quality encoding" help="Leave unset unless a job asks for it.">
                <option value="phred33">Phred+33 (Sanger, Illumina 1.8 and later)</option>
                <option value="phred64">Phred+64 (Illumina 1.3 to 1.7)</option>
                <option value="solexa">Solexa (before Illumina 1.3)</option>
            </param>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="pdf" from_work_dir="report.pdf" label="${tool.name} on ${on_string}: report"/>
        <expand macro="table" name="tiles" label="tiles">
            <filter>extras and 'tiles' in extras</filter>
        </expand>
        <expand macro="table" name="cycles" label="cycles">
            <filter>extras and 'cycles' in extras</filter>
        </expand>
        <data name="numbers" format="json" from_work_dir="numbers.json" label="${tool.name} on ${on_string}: numbers">
            <filter>extras and 'json' in extras</filter>
        </data>
        <data name="page" format="html" from_work_dir="report.html" label="${tool.name} on ${on_string}: web page">
            <filter>extras and 'html' in extras</filter>
        </data>
        <data name="multiqc" format="tabular" from_work_dir="seqodds_mqc.txt" label="${tool.name} on ${on_string}: table for MultiQC">
            <filter>extras and 'multiqc' in extras</filter>
        </data>
        <collection name="figures" type="list" label="${tool.name} on ${on_string}: figures">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.png" directory="figures" format="png"/>
            <filter>extras and 'figures' in extras</filter>
        </collection>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <param name="calls" value="tile_calls.h5" ftype="h5"/>
            <param name="name" value="Ann's $run; #1"/>
            <conditional name="control">
                <param name="kind" value="reference"/>
                <param name="reference" value="genome.fasta"/>
                <param name="circular" value="false"/>
                <param name="max_mismatches" value="2"/>
            </conditional>
            <param name="extras" value="tiles,cycles,json,html,multiqc"/>
            <section name="advanced">
                <param name="read" value="1"/>
                <param name="vendor" value="tile_reads.fastq.gz" ftype="fastqsanger.gz"/>
            </section>
            <output name="report" ftype="pdf">
                <expand macro="is_pdf" title="SeqOdds quality report: Ann.s .run; #1"/>
            </output>
            <output name="tiles" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="2"/>
                </assert_contents>
            </output>
            <output name="cycles" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="37"/>
                    <has_text text="vendor_"/>
                </assert_contents>
            </output>
            <output name="numbers" ftype="json">
                <assert_contents>
                    <has_text_matching expression="&quot;flagged_cycles&quot;: \[[0-9, ]*20"/>
                    <has_text text="Ann's $run; #1"/>
                    <has_text text="mapping_rate"/>
                </assert_contents>
            </output>
            <output name="page" ftype="html">
                <assert_contents>
                    <has_text text="&lt;/html&gt;"/>
                </assert_contents>
            </output>
            <output name="multiqc" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nSample\tVerdict\t"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="3">
            <param name="calls" value="spot_calls.h5" ftype="h5"/>
            <conditional name="control">
                <param name="kind" value="library"/>
                <param name="library" value="barcode_library.tsv"/>
                <param name="column" value="barcode"/>
            </conditional>
            <param name="extras" value="json,figures"/>
            <output_collection name="figures" type="list">
                <element name="crosstalk" ftype="png">
                    <assert_contents>
                        <has_image_width min="3000"/>
                    </assert_contents>
                </element>
            </output_collection>
            <output name="numbers" ftype="json">
                <assert_contents>
                    <has_text_matching expression="&quot;mapping_rate&quot;: 0\.[4-9]"/>
                    <has_text text="&quot;name&quot;: &quot;spots_long.csv"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <param name="calls" value="genome.fasta" ftype="h5"/>
            <assert_stderr>
                <has_text_matching expression="genome\.fasta: not a calls file"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Judges the quality of a run from its calls. The first page gives a verdict in plain words: the yield, the expected
error, and each problem with its place (which cycle, which tile, which part of it) and, where the evidence shows
one, its cause. Later pages
show cycles, tiles, example reads, crosstalk between the dyes, phasing and signal decay.

**Inputs**

- Calls from **SeqOdds call**, Illumina or in-situ. A collection of tiles gives one report.
- Optionally, what the reads should be: a small control genome, or a barcode library. The report then adds the mapping
  rate, observed errors, predicted against observed quality, and sites where errors look like variants.

**Outputs**

- A PDF. Click its eye icon to read it in Galaxy.
- Optionally tables, JSON, each figure by itself, and a web page. Galaxy shows the page as source text unless an admin
  allows it; you can always download it.
- Optionally a table for MultiQC. In that tool, choose *Custom Content* and the plot type *table*.

**Example**

If cycle 20 was dim over part of a tile, the first page names that cycle and says where the patch is, and the *Tiles*
page maps it.

**Limits**

- A verdict of *fail* does not fail the job: read the report, or ``verdict`` in the JSON.
- Reads are mapped without gaps. The reference is meant to be a control, not a large genome.
    ]]></help>
    <expand macro="citations">
        <expand macro="seraphim_citation"/>
    </expand>
</tool>
