<tool id="seqodds_fastq" name="SeqOdds fastq" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>exports calls as reads with calibrated qualities</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="edam" topic="topic_3168" operation="operation_3218"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
mkdir reads &&
$links('calls', $calls)
@SEQODDS@ fastq
$paths('calls', $calls)
#if $filters.keep == 'all'
    --keep-all
#else
    #for $limit in ['trim_quality', 'min_length', 'max_error_rate', 'max_expected_errors', 'max_entropy', 'min_snr']
        #if str($filters[$limit])
            --$limit.replace('_', '-') '$filters[$limit]'
        #end if
    #end for
#end if
--quality '$quality'
--max-quality '$max_quality'
#if $counts
    --counts count_table.tsv
#end if
@THREADS@
#if $files.layout == 'single'
    $files.index_reads -o reads.fastq.gz
#elif $files.layout == 'list'
    $files.index_reads -o 'reads/{read}.fastq.gz'
#else
    --no-index-reads -o 'reads/{read}.fastq.gz' &&
    if [ ! -e reads/2.fastq.gz ] || [ -e reads/3.fastq.gz ]; then
        echo 'Under "Write the reads as", choose one dataset or a list. Cause: these calls do not hold two reads for each cluster.' >&2;
        exit 1;
    fi &&
    mv reads/1.fastq.gz reads/forward.fastq.gz &&
    mv reads/2.fastq.gz reads/reverse.fastq.gz
#end if
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <expand macro="calls"/>
        <conditional name="files">
            <param name="layout" type="select" label="Write the reads as">
                <option value="single" selected="true">One dataset, with mates interleaved</option>
                <option value="paired">A pair: forward and reverse</option>
                <option value="list">A list, with a dataset for each read</option>
            </param>
            <when value="single">
                <param argument="--index-reads" type="boolean" truevalue="--index-reads" falsevalue="--no-index-reads" label="Write index reads as records too" help="Their sequences are always in the headers."/>
            </when>
            <when value="paired"/>
            <when value="list">
                <param argument="--index-reads" type="boolean" truevalue="--index-reads" falsevalue="--no-index-reads" checked="true" label="Include the index reads" help="Their sequences are always in the headers."/>
            </when>
        </conditional>
        <conditional name="filters">
            <param name="keep" type="select" label="Clusters to keep">
                <option value="good" selected="true">Those that pass the filters, with poor tails trimmed</option>
                <option value="all">All of them, untrimmed (--keep-all)</option>
            </param>
            <when value="good">
                <param argument="--trim-quality" type="integer" value="10" min="0" max="60" label="Cut tails that fall below this quality" help="0 cuts nothing."/>
                <param argument="--min-length" type="integer" min="1" optional="true" label="Fewest called bases after trimming" help="Leave empty for half of the read, up to 50."/>
                <param argument="--max-error-rate" type="float" value="0.1" min="0" max="1" label="Most expected errors per base" help="After trimming. 1 sets no limit."/>
                <param argument="--max-expected-errors" type="float" min="0" optional="true" label="Most expected errors per read" help="After trimming."/>
                <param argument="--max-entropy" type="float" min="0" max="2" optional="true" label="Most entropy per cycle, in bits" help="Over the whole read: 0 is certainty, 2 is a blind guess."/>
                <param argument="--min-snr" type="float" min="-1000" optional="true" label="Least signal-to-noise ratio"/>
            </when>
            <when value="all"/>
        </conditional>
        <param argument="--quality" type="select" label="Quality scores" help="Entropy scores are not chances of error, so do not give them to a variant caller.">
            <option value="calibrated" selected="true">Calibrated: the chance that the base is wrong</option>
            <option value="entropy">Entropy, as in the published model</option>
        </param>
        <param argument="--max-quality" type="integer" value="41" min="1" max="60" label="Highest quality score" help="Trimmomatic and FastQC can misread a file with higher scores than 41."/>
        <param argument="--counts" type="boolean" label="Also write a table of what each tile kept and lost"/>
    </inputs>
    <outputs>
        <data name="reads" format="fastqsanger.gz" from_work_dir="reads.fastq.gz" label="${tool.name} on ${on_string}: reads">
            <filter>files['layout'] == 'single'</filter>
        </data>
        <collection name="read_pair" type="paired" label="${tool.name} on ${on_string}: paired reads">
            <data name="forward" format="fastqsanger.gz" from_work_dir="reads/forward.fastq.gz"/>
            <data name="reverse" format="fastqsanger.gz" from_work_dir="reads/reverse.fastq.gz"/>
            <filter>files['layout'] == 'paired'</filter>
        </collection>
        <collection name="read_list" type="list" label="${tool.name} on ${on_string}: each read">
            <discover_datasets pattern="(?P&lt;designation&gt;I?[0-9]+)\.fastq\.gz" directory="reads" format="fastqsanger.gz"/>
            <filter>files['layout'] == 'list'</filter>
        </collection>
        <expand macro="table" name="count_table" label="counts">
            <filter>counts</filter>
        </expand>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="calls" value="tile_calls.h5" ftype="h5"/>
            <conditional name="filters">
                <param name="keep" value="good"/>
                <param name="trim_quality" value="0"/>
                <param name="max_expected_errors" value="1"/>
            </conditional>
            <param name="counts" value="true"/>
            <output name="reads" ftype="fastqsanger.gz" decompress="true">
                <assert_contents>
                    <has_text_matching expression="@SeqOdds:\S+ 1:N:0:1\n[ACGT]{36}\n\+\n[!-J]{36}\n"/>
                    <has_n_lines min="40" max="3996"/>
                </assert_contents>
            </output>
            <output name="count_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="tile\.cif\t1000\t"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="3">
            <param name="calls" value="run_calls.h5" ftype="h5"/>
            <conditional name="files">
                <param name="layout" value="paired"/>
            </conditional>
            <output_collection name="read_pair" type="paired" count="2">
                <element name="forward" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_text_matching expression=" 1:N:0:[ACGT]{6}\n"/>
                    </assert_contents>
                </element>
                <element name="reverse" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_text_matching expression=" 2:N:0:[ACGT]{6}\n"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <test expect_num_outputs="1">
            <param name="calls" value="run_calls.h5" ftype="h5"/>
            <conditional name="files">
                <param name="layout" value="list"/>
            </conditional>
            <conditional name="filters">
                <param name="keep" value="all"/>
            </conditional>
            <param name="quality" value="entropy"/>
            <output_collection name="read_list" type="list" count="3">
                <element name="I1" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_n_lines n="1600"/>
                        <has_line_matching expression="[ACGT]{6}" min="300"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <param name="calls" value="tile_calls.h5" ftype="h5"/>
            <conditional name="files">
                <param name="layout" value="paired"/>
            </conditional>
            <assert_stderr>
                <has_text text="do not hold two reads"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Writes the calls of **SeqOdds call** as FASTQ that is ready for an aligner and a variant caller. Poor tails are cut
and poor clusters dropped. A cluster is kept only if all its reads pass, index reads apart, so mates stay in step.

**Input**

One or more calls files. Their tiles must all have the same number of reads and index reads.

**Outputs**

- Compressed Sanger FASTQ (Phred+33), with scores up to Q41. Headers follow Illumina's form, with lane, tile, x, y and the index sequence,
  so FastQC can draw its per-tile plot.
- Optionally, a table of the clusters that each tile kept, and why the others were dropped. The totals are always in
  the job's messages.

**Example**

For a paired run, choose *A pair: forward and reverse*, and give the result to BWA-MEM or Bowtie2. A record looks
like this::

    @SeqOdds:1:0:1:2:1634:1052 1:N:0:GATCCA
    TTGACCGATAGCATTCAGGA
    +
    IIIHHGGFFEEDDCCBA@?=

**Limits**

- A quality speaks of the reading of a cluster. It cannot see errors made earlier, in PCR or library preparation.
- Adapters are not removed, and samples are not split by index.
    ]]></help>
    <expand macro="citations">
        <expand macro="seraphim_citation"/>
    </expand>
</tool>
