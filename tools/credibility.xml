<tool id="seqodds_credibility" name="SeqOdds credibility" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>says how much of an alignment to trust</description>
    <macros>
        <import>macros.xml</import>
        <xml name="significance">
            <param argument="--significance" type="data" format="tabular" optional="true" label="Only the pairs in this table from SeqOdds pvalue" help="It may be filtered or sorted. Give the same sequences and scoring as you gave there."/>
        </xml>
        <xml name="alignment" tokens="optional,label">
            <param argument="--alignment" type="data" format="fasta,clustal,stockholm,phylip,nex,txt" optional="@OPTIONAL@" label="@LABEL@" help="Aligned FASTA, A2M, A3M, Clustal, Stockholm, PHYLIP, NEXUS or EMBOSS pairs."/>
        </xml>
        <xml name="temperature" token_help="Weighs each alignment by exactly exp(score / temperature). Leave empty for a model of real relatives, whose limits hold more often.">
            <param argument="--temperature" type="float" min="0" optional="true" label="Temperature" help="@HELP@"/>
        </xml>
        <xml name="solutions" token_things="alignments" token_form="FASTA">
            <param argument="--fasta" type="boolean" label="Also write the @THINGS@, as @FORM@"/>
            <param argument="--samples" type="integer" value="0" min="0" max="1000000" label="Plausible @THINGS@ to draw at random, for that file"/>
        </xml>
    </macros>
    <expand macro="edam" topic="topic_0080" operation="operation_0447"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
@LINK_SEQUENCES@
#set $given = [role for role in ['significance', 'alignment', 'structure'] if role in $compare and $compare[role]]
#for $role in $given
    $link($role, $compare[$role])
#end for
@SEQODDS@ credibility
@SEQUENCES@
#for $role in $given
    --$role '$path($role, $compare[$role])'
#end for
--level '$level'
#if 'temperature' in $compare and str($compare.temperature)
    --temperature '$compare.temperature'
#end if
#if 'pdf' in $extras
    --pdf report.pdf --pdf-pairs '$advanced.pdf_pairs'
#end if
#if $compare.kind == 'hmm'
    --bed segments.bed
#end if
#if 'pairs' in $extras and $compare.kind == 'hmm'
    --posteriors pairs.tsv
#elif 'pairs' in $extras
    --pairs pairs.tsv
#end if
#if 'distribution' in $extras
    --distribution distribution.tsv
#end if
#if 'viterbi_bed' in $compare and $compare.viterbi_bed
    --viterbi-bed viterbi.bed
#elif 'fasta' in $compare and $compare.fasta and $compare.kind == 'rna'
    --fasta structures.dbn --samples '$compare.samples'
#elif 'fasta' in $compare and $compare.fasta
    --fasta alignments.fasta --samples '$compare.samples'
#end if
--seed '$advanced.seed'
@THREADS@
-o limits.tsv
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <conditional name="compare">
            <param name="kind" type="select" label="Judge">
                <option value="sequences" selected="true">Sequences against sequences</option>
                <option value="profile">Sequences against profile HMMs</option>
                <option value="aligned">The alignments of another aligner</option>
                <option value="hmm">Sequences labelled by a hidden Markov model</option>
                <option value="rna">The folded structures of RNAs (--rna)</option>
            </param>
            <when value="sequences">
                <expand macro="sequences"/>
                <expand macro="significance"/>
                <expand macro="alignment" optional="true" label="Also judge this alignment of them"/>
                <expand macro="scoring"/>
                <expand macro="temperature"/>
                <expand macro="solutions"/>
            </when>
            <when value="profile">
                <expand macro="profile_and_targets"/>
                <expand macro="significance"/>
            </when>
            <when value="hmm">
                <expand macro="hmm_and_sequences"/>
                <expand macro="significance"/>
                <expand macro="temperature" help="Leave empty for the model's own probabilities."/>
                <param argument="--viterbi-bed" type="boolean" label="Also write the segments of the Viterbi labelling, as BED"/>
            </when>
            <when value="rna">
                <expand macro="rna"/>
                <param argument="--structure" type="data" format="dbn,ct,txt" optional="true" label="Also judge these structures" help="Dot-bracket or CT, with one structure for each sequence."/>
                <expand macro="temperature" help="In kcal/mol; 0.61632 gives RNAfold's probabilities. Leave empty for weights whose limits hold more often."/>
                <expand macro="solutions" things="structures" form="dot-bracket"/>
            </when>
            <when value="aligned">
                <expand macro="alignment" optional="false" label="Alignment"/>
                <param argument="--pairing" type="select" label="Rows to compare">
                    <option value="all" selected="true">Every row with every other</option>
                    <option value="zip">Two by two, in order</option>
                </param>
                <expand macro="scoring"/>
                <expand macro="temperature"/>
                <expand macro="solutions"/>
            </when>
        </conditional>
        <param argument="--level" type="text" value="0.95" optional="false" label="Probability that the limit holds" help="Further levels, as in 0.95,0.5, get further columns.">
            <validator type="regex" message="Give probabilities between commas: 0.95,0.5">^ *0?\.[0-9]+ *(, *0?\.[0-9]+ *)*$</validator>
        </param>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Also write">
            <option value="pdf" selected="true">A PDF of plots, and of alignments shaded by confidence (--pdf)</option>
            <option value="pairs">Each aligned pair of letters, base pair or labelled position, with its probability (--pairs)</option>
            <option value="distribution">The probability of each number of differences (--distribution)</option>
        </param>
        <section name="advanced" title="Advanced options">
            <param argument="--pdf-pairs" type="integer" value="10" min="0" max="1000" label="Pairs of sequences, or RNAs, to draw in full in the PDF"/>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table" name="limits" label="limits"/>
        <data name="report" format="pdf" from_work_dir="report.pdf" label="${tool.name} on ${on_string}: plots">
            <filter>extras and 'pdf' in extras</filter>
        </data>
        <expand macro="table" name="pairs" label="posteriors">
            <filter>extras and 'pairs' in extras</filter>
        </expand>
        <expand macro="table" name="distribution" label="distributions">
            <filter>extras and 'distribution' in extras</filter>
        </expand>
        <data name="alignments" format="fasta" from_work_dir="alignments.fasta" label="${tool.name} on ${on_string}: alignments">
            <filter>compare['kind'] in ('sequences', 'aligned') and compare['fasta']</filter>
        </data>
        <data name="structures" format="dbn" from_work_dir="structures.dbn" label="${tool.name} on ${on_string}: structures">
            <filter>compare['kind'] == 'rna' and compare['fasta']</filter>
        </data>
        <data name="segments" format="bed" from_work_dir="segments.bed" label="${tool.name} on ${on_string}: centroid segments">
            <filter>compare['kind'] == 'hmm'</filter>
        </data>
        <data name="viterbi" format="bed" from_work_dir="viterbi.bed" label="${tool.name} on ${on_string}: Viterbi segments">
            <filter>compare['kind'] == 'hmm' and compare['viterbi_bed']</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <conditional name="compare">
                <param name="kind" value="sequences"/>
                <param name="query" value="protein_pair.fasta"/>
                <param name="alignment" value="protein_pair_aligned.fasta"/>
                <param name="mode" value="global"/>
                <param name="temperature" value="2.5"/>
                <param name="fasta" value="true"/>
                <param name="samples" value="3"/>
            </conditional>
            <param name="level" value="0.9,0.5"/>
            <param name="extras" value="pdf,pairs,distribution"/>
            <output name="limits" ftype="tabular">
                <assert_contents>
                    <has_text text="given_limit_0.5"/>
                    <has_text_matching expression="\nkin_1\tkin_2\t[0-9]+\t2\.5\t0(\.0)?\t0\.9\t"/>
                </assert_contents>
            </output>
            <output name="report" ftype="pdf">
                <expand macro="is_pdf" title="Alignment credibility"/>
            </output>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\tcentroid\t" min="30"/>
                </assert_contents>
                <metadata name="column_names" value="query,target,reference,query_position,target_position,posterior"/>
            </output>
            <output name="distribution" ftype="tabular">
                <assert_contents>
                    <has_line line="query&#9;target&#9;reference&#9;differences&#9;probability"/>
                    <has_n_lines min="10"/>
                </assert_contents>
            </output>
            <output name="alignments" ftype="fasta">
                <assert_contents>
                    <has_text text="sample_3" n="2"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <conditional name="compare">
                <param name="kind" value="profile"/>
                <param name="profile" value="protein_profiles.hmm" ftype="hmm3"/>
                <param name="target" value="protein_profile_targets.fasta"/>
            </conditional>
            <output name="limits" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nalpha\ttwo_domains\t[0-9]{2}\."/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <conditional name="compare">
                <param name="kind" value="aligned"/>
                <param name="alignment" value="protein_pair_aligned.fasta"/>
                <param name="pairing" value="zip"/>
            </conditional>
            <param name="extras" value="pairs"/>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nkin_1\tkin_2\tgiven\t" min="30"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="3">
            <conditional name="compare">
                <param name="kind" value="rna"/>
                <param name="query" value="rna.fasta"/>
                <param name="structure" value="rna_structures.dbn" ftype="dbn"/>
                <param name="fasta" value="true"/>
            </conditional>
            <param name="extras" value="pdf"/>
            <output name="limits" ftype="tabular">
                <assert_contents>
                    <has_text text="given_limit"/>
                    <has_text_matching expression="\ncloverleaf\t73\t-[0-9.]+\t"/>
                </assert_contents>
            </output>
            <output name="report" ftype="pdf">
                <expand macro="is_pdf" title="RNA structure credibility" pages="3"/>
            </output>
            <output name="structures" ftype="dbn">
                <assert_contents>
                    <has_text text=" centroid" n="3"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="compare">
                <param name="kind" value="sequences"/>
                <param name="query" value="protein_pair.fasta"/>
                <param name="significance" value="dna_frequencies.tsv" ftype="tabular"/>
            </conditional>
            <assert_stderr>
                <has_text_matching expression="dna_frequencies\.tsv"/>
            </assert_stderr>
        </test>
        <test expect_num_outputs="5">
            <conditional name="compare">
                <param name="kind" value="hmm"/>
                <conditional name="model">
                    <param name="kind" value="file"/>
                    <param name="hmm" value="fair_and_loaded.toml" ftype="txt"/>
                </conditional>
                <param name="query" value="tosses.fasta" ftype="fasta"/>
                <param name="viterbi_bed" value="true"/>
            </conditional>
            <param name="extras" value="pdf,pairs"/>
            <output name="limits" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nfair_and_loaded\ttosses\t60\t"/>
                </assert_contents>
            </output>
            <output name="report" ftype="pdf">
                <expand macro="is_pdf" title="Labelling credibility" pages="1"/>
            </output>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\ntosses\t30\tH\tloaded\tloaded\t"/>
                </assert_contents>
            </output>
            <output name="segments" ftype="bed">
                <assert_contents>
                    <has_n_lines n="3"/>
                </assert_contents>
            </output>
            <output name="viterbi" ftype="bed">
                <assert_contents>
                    <has_text text="loaded"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

A significant alignment can still be mostly wrong, because many other alignments score almost as well. This tool weighs
them all, exactly, and gives the *credibility limit*: with 95% probability, the true alignment differs from the reported
one in no more than that many aligned pairs of letters. It also gives each aligned pair its own probability.

It reports on two alignments: the *optimal* one, with the best score, and the *centroid*, which holds just the pairs
that are more likely right than wrong.

**Inputs**

DNA or protein sequences, as FASTA or FASTQ; a HMMER3 profile and sequences; or an alignment from another program.
A table from **SeqOdds pvalue** chooses the pairs, and the PDF then plots credibility against significance.

**Outputs**

A table with a row for each pair of sequences. For the optimal, the centroid and any given alignment it has:

======================  ==============================================================================
``..._pairs``           The number of aligned pairs of letters
``..._limit``           The credibility limit, in pairs that are added or lost
``..._relative_limit``  The same on a scale from 0 (certain) to about 1 (nothing can be trusted)
``..._mean_posterior``  The mean probability of its pairs
======================  ==============================================================================

**Example**

An alignment of 100 pairs with a limit of 20 has a relative limit near 0.1. Moving a letter loses one pair and adds
another, so about 10 letters may be misplaced. The shaded alignment in the PDF shows which.

@HMM_HELP@
The centroid gives each position its likeliest label, and its segments are written as BED. The limit counts the positions
that may be labelled wrongly.

**RNA**

The optimal and centroid structures get limits in base pairs, and the PDF draws their pairs as arcs. The energies are
RNAfold's, with weights that are calibrated on known structures.

**Limits**

- The limit assumes that the sequences are related. For a local or semiglobal alignment it covers the stretch that is
  aligned. With the defaults, a 95% limit held the structural alignment of 92 to 95% of protein pairs.
- With a table of p-values, the scoring must be the one that made the table.
- The two lengths multiplied may be at most 4 billion. Unrelated pairs are slow: keep the significant ones first.
    ]]></help>
    <expand macro="citations"/>
</tool>
