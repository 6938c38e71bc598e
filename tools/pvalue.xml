<tool id="seqodds_pvalue" name="SeqOdds pvalue" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>says whether an alignment is better than chance</description>
    <macros>
        <import>macros.xml</import>
        <xml name="target_length">
            <param name="target_length" type="integer" value="100" min="1" max="2000000000" label="Length of the target"/>
        </xml>
        <xml name="hits" tokens="help">
            <param argument="--hits" type="data" format="txt" label="Table of hits" help="@HELP@"/>
        </xml>
        <xml name="search">
            <param argument="--max-e-value" type="float" min="1e-300" optional="true" label="Keep only rows with an E-value up to" help="For each query, as in BLAST, where 10 is usual. It makes large comparisons much faster. Leave empty to keep all."/>
            <param argument="--database-size" type="integer" min="1" optional="true" label="Number of records that were searched" help="Only if the targets here are a part of the database. Leave empty to have them counted."/>
        </xml>
        <xml name="chance">
            <conditional name="chance">
                <param name="kind" type="select" label="Letters of the random sequences that stand for chance" help="Keeping the composition stops unrelated but biased sequences from looking significant. A score alone gets the standard frequencies. (--null)">
                    <option value="composition" selected="true">Each sequence's own composition</option>
                    <option value="background">Standard frequencies</option>
                    <option value="typed">Frequencies typed here</option>
                    <option value="file">Frequencies from the history</option>
                </param>
                <when value="composition"/>
                <when value="background"/>
                <when value="typed">
                    <param argument="--frequencies" type="text" value="uniform" optional="false" label="Frequencies" help="uniform, or each letter and its share, as in A=0.3,C=0.2,G=0.2,T=0.3.">
                        <validator type="regex" message="Give uniform, or letters and shares: A=0.3,C=0.2,G=0.2,T=0.3">^(uniform|( *[A-Za-z] *= *[0-9.]+ *,?)+)$</validator>
                    </param>
                </when>
                <when value="file">
                    <param name="frequency_file" type="data" format="txt" label="Frequencies" help="A letter and its share on each line."/>
                </when>
            </conditional>
        </xml>
    </macros>
    <expand macro="edam" topic="topic_0080" operation="operation_0292"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
@LINK_SEQUENCES@
#if 'hits' in $compare
    $link('hits', $compare.hits)
#end if
@SEQODDS@ pvalue
@SEQUENCES@
#if $compare.kind == 'hmm'
    --statistic '$compare.statistic'
#elif $compare.kind == 'lengths'
    --lengths '$compare.query_length' '$compare.target_length' --score='$compare.score'
#elif $compare.kind == 'profile_length'
    --lengths '$compare.target_length' --score='$compare.score'
#end if
#if 'hits' in $compare
    --hits '$path("hits", $compare.hits)'
#end if
#if 'max_e_value' in $compare and str($compare.max_e_value)
    --max-e-value '$compare.max_e_value'
#end if
#if 'database_size' in $compare and str($compare.database_size)
    --database-size '$compare.database_size'
#end if
#if str($max_q_value)
    --max-q-value '$max_q_value'
#end if
#set $null = $compare.chance.kind if 'chance' in $compare else 'composition'
#if $null == 'background'
    --null background
#elif $null == 'typed'
    --frequencies '$compare.chance.frequencies'
#elif $null == 'file'
    --frequencies '$compare.chance.frequency_file'
#end if
#if str($advanced.precision)
    --precision '$advanced.precision'
#end if
#if str($advanced.budget)
    --budget '$advanced.budget'
#end if
#if 'curve' in $extras
    --curve curve.tsv
#end if
#if 'plot' in $extras
    --plot plot.pdf
#end if
--seed '$advanced.seed'
@THREADS@
-o pvalues.tsv
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <conditional name="compare">
            <param name="kind" type="select" label="Find p-values for">
                <option value="sequences" selected="true">Sequences against sequences</option>
                <option value="profile">Sequences against profile HMMs</option>
                <option value="hits">The hits of BLAST, DIAMOND or MMseqs2</option>
                <option value="profile_hits">The hits of hmmsearch or hmmscan</option>
                <option value="hmm">Sequences under a hidden Markov model</option>
                <option value="rna">The folding energies of RNAs (--rna)</option>
                <option value="lengths">An alignment score that I already have</option>
                <option value="profile_length">A profile's bit score that I already have</option>
            </param>
            <when value="sequences">
                <expand macro="sequences"/>
                <expand macro="search"/>
                <expand macro="scoring"/>
                <expand macro="chance"/>
            </when>
            <when value="profile">
                <expand macro="profile_and_targets"/>
                <expand macro="search"/>
                <expand macro="chance"/>
            </when>
            <when value="hits">
                <expand macro="hits" help="With the twelve standard columns or more. Tables from phmmer are also read."/>
                <param name="query" type="data" format="@SEQUENCE_FORMATS@" label="Query sequences" help="All that were searched with, also those without hits."/>
                <param name="target" type="data" format="@SEQUENCE_FORMATS@" label="Target sequences" help="The database that was searched, as FASTA."/>
                <expand macro="search"/>
                <expand macro="reading"/>
                <expand macro="scoring"/>
                <expand macro="chance"/>
            </when>
            <when value="profile_hits">
                <expand macro="hits" help="HMMER's table of sequences (tblout) or of domains (domtblout)."/>
                <expand macro="profile"/>
                <param name="target" type="data" format="@SEQUENCE_FORMATS@" label="Target sequences" help="All that were searched, as FASTA."/>
                <expand macro="search"/>
                <expand macro="statistic"/>
                <expand macro="reading"/>
                <expand macro="chance"/>
            </when>
            <when value="hmm">
                <expand macro="hmm_and_sequences"/>
                <expand macro="statistic"/>
                <expand macro="chance"/>
            </when>
            <when value="rna">
                <expand macro="rna"/>
            </when>
            <when value="lengths">
                <param argument="--score" type="float" value="50" min="-1e12" max="1e12" label="Raw score" help="Not bits. Under Scoring, give the scores and gap costs that it was found with."/>
                <param name="query_length" type="integer" value="100" min="1" max="2000000000" label="Length of the query"/>
                <expand macro="target_length"/>
                <expand macro="scoring"/>
                <expand macro="chance"/>
            </when>
            <when value="profile_length">
                <expand macro="profile"/>
                <param argument="--score" type="float" value="20" min="-1e12" max="1e12" label="Score, in bits"/>
                <expand macro="target_length"/>
                <expand macro="statistic"/>
                <expand macro="chance"/>
            </when>
        </conditional>
        <param argument="--max-q-value" type="float" min="0" max="1" optional="true" label="False discovery rate" help="Keeps only the rows with a q-value up to this, such as 0.01. Leave empty to keep all."/>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="For the 10 most significant rows, also show how the p-value falls with the score">
            <option value="plot">As a PDF (--plot)</option>
            <option value="curve">As a table (--curve)</option>
        </param>
        <section name="advanced" title="Advanced options">
            <param argument="--precision" type="float" min="0.001" max="1" optional="true" label="Relative standard error to reach" help="Leave empty for 0.05 (0.1 for RNA), or 0.15 in a job of over 100 pairs. With a value here every row is sampled, which is far slower."/>
            <param argument="--budget" type="float" min="0.001" max="1000000" optional="true" label="Most work for one p-value, in CPU seconds" help="Leave empty for 10, falling to 3 in large jobs. A row that runs out says so, and has a wider interval."/>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table" name="pvalues" label="p-values"/>
        <data name="plot" format="pdf" from_work_dir="plot.pdf" label="${tool.name} on ${on_string}: tail plot">
            <filter>extras and 'plot' in extras</filter>
        </data>
        <expand macro="table" name="curve" label="tail curves">
            <filter>extras and 'curve' in extras</filter>
        </expand>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <conditional name="compare">
                <param name="kind" value="sequences"/>
                <param name="query" value="protein_pair.fasta"/>
                <section name="scoring">
                    <conditional name="letters">
                        <param name="kind" value="named"/>
                        <param name="matrix" value="BLOSUM80"/>
                    </conditional>
                    <param name="gap_open" value="16"/>
                    <param name="gap_extend" value="2"/>
                    <param name="alphabet" value="protein"/>
                </section>
                <conditional name="chance">
                    <param name="kind" value="background"/>
                </conditional>
            </conditional>
            <param name="extras" value="plot,curve"/>
            <section name="advanced">
                <param name="precision" value="0.3"/>
                <param name="budget" value="0.5"/>
            </section>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="2"/>
                    <has_text_matching expression="\nkin_1\tkin_2\t245\t[0-9.]+e-[0-9]{2}\t.*\tbackground\t"/>
                </assert_contents>
            </output>
            <output name="plot" ftype="pdf">
                <expand macro="is_pdf" title="Tail curves" pages="1"/>
            </output>
            <output name="curve" ftype="tabular">
                <assert_contents>
                    <has_text text="gumbel_log10_p"/>
                    <has_n_lines min="5"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="sequences"/>
                <param name="query" value="gene.fasta"/>
                <param name="target" value="protein_pair.fasta"/>
                <section name="reading">
                    <param name="mask" value="both"/>
                    <param name="strands" value="both"/>
                    <param name="genetic_code" value="11"/>
                </section>
            </conditional>
            <section name="advanced">
                <param name="precision" value="0.3"/>
            </section>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nkin_1_gene\tkin_1\t.*\t72M\t.*\t-2\tnone\t[0-9]+\t8-223:1-72:-"/>
                </assert_contents>
            </output>
        </test>
        <!-- A perfect match of 100 bases has the probability 4^-100, or 10^-60.2. -->
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="lengths"/>
                <param name="score" value="200"/>
                <param name="mode" value="global"/>
                <section name="scoring">
                    <conditional name="letters">
                        <param name="kind" value="match"/>
                        <param name="match" value="2"/>
                        <param name="mismatch" value="-3"/>
                    </conditional>
                </section>
            </conditional>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\t200\t\S+\t-60\.[0-3]"/>
                </assert_contents>
            </output>
        </test>
        <!-- With these frequencies two letters match 34 times in 100, and 0.34^100 is 10^-46.85. -->
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="lengths"/>
                <param name="score" value="300"/>
                <section name="scoring">
                    <conditional name="letters">
                        <param name="kind" value="file"/>
                        <param name="matrix_file" value="dna_matrix.txt"/>
                    </conditional>
                </section>
                <conditional name="chance">
                    <param name="kind" value="file"/>
                    <param name="frequency_file" value="dna_frequencies.tsv"/>
                </conditional>
            </conditional>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\t300\t\S+\t-46\.[6-9]"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="profile"/>
                <param name="profile" value="protein_profiles.hmm" ftype="hmm3"/>
                <param name="max_e_value" value="1"/>
                <param name="database_size" value="1000"/>
                <param name="target" value="protein_profile_targets.fasta"/>
            </conditional>
            <section name="advanced">
                <param name="precision" value="0.3"/>
            </section>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nalpha\t\w+_domains?\t[0-9.]+\t[0-9.]+e-[0-9]{2}\t" n="2"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="profile_length"/>
                <param name="profile" value="protein_profiles.hmm" ftype="hmm3"/>
                <param name="score" value="30"/>
                <param name="statistic" value="viterbi"/>
            </conditional>
            <section name="advanced">
                <param name="precision" value="0.3"/>
            </section>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\t30(\.0+)?\t[0-9.]+e-[0-9]+\t.*\tviterbi\t" n="2"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="rna"/>
                <param name="query" value="rna.fasta"/>
            </conditional>
            <section name="advanced">
                <param name="budget" value="0.5"/>
            </section>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="4"/>
                    <has_text_matching expression="\nhairpin\t58\t-[0-9.]+\t[0-9.]+e-[0-9]{2}\t.*\tsplitting\t"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="compare">
                <param name="kind" value="sequences"/>
                <param name="query" value="protein_pair.fasta"/>
                <conditional name="chance">
                    <param name="kind" value="typed"/>
                    <param name="frequencies" value="A=0.3,C=0.2,G=0.2,T=0.3"/>
                </conditional>
            </conditional>
            <assert_stderr>
                <has_text_matching expression="A=0\.3,C=0\.2"/>
            </assert_stderr>
        </test>
        <test expect_num_outputs="1">
            <conditional name="compare">
                <param name="kind" value="hmm"/>
                <conditional name="model">
                    <param name="kind" value="membrane-helices"/>
                </conditional>
                <param name="query" value="protein_pair.fasta"/>
                <param name="statistic" value="viterbi"/>
            </conditional>
            <output name="pvalues" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="3"/>
                    <has_text_matching expression="\nmembrane-helices\tkin_2\t.*\tviterbi\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Aligns sequences, and gives each score a p-value: the chance that two unrelated sequences of the same lengths and
composition score at least as well. It works for any scores and gap costs, for short sequences, for global alignment
and for profile HMMs, where the formulas of BLAST and HMMER do not hold. It samples the rare event directly, so even a
p-value of 1e-4000 comes with a 95% interval.

**Inputs**

DNA or protein sequences, as FASTA or FASTQ; a HMMER3 profile and sequences; or just a score and the lengths.
Both strands of DNA are tried, and DNA is translated in six frames to meet protein.

**Output**

A table with a row for each comparison. Its first columns are:

=========  ======================================  ==========================================================
Column     Name                                    Meaning
=========  ======================================  ==========================================================
c1, c2     ``query``, ``target``                   What was compared
c3         ``score``                               The raw score; for a profile, bits
c4         ``p_value``                             Never 0, but other programs read one below 1e-308 as 0
c5         ``log10_p``                             Its logarithm. Sort by this
c6, c7     ``log10_p_low``, ``log10_p_high``       The 95% interval
c8         ``e_value``                             The number of such scores expected by chance in this job
c9         ``q_value``                             The false discovery rate if you keep the rows down to this
=========  ======================================  ==========================================================

``status`` says if the precision was not reached. For two sequences, the coordinates and the alignment follow. For a
profile, HMMER's own p-value follows, and the ``sensitivity``: the share of the profile's own sequences that reach the score.

Runs of N or X, tandem repeats and biased stretches count as no evidence. ``masking`` is ``inside`` when the alignment
holds such letters. The p-value then belongs to ``tested_score``, the best score without them.

**Example**

Compare a set of proteins with each other. Set the false discovery rate to 0.01, and give the
table to **SeqOdds credibility** to learn which parts of each alignment to trust.

@HMM_HELP@
The score is the log odds against the model's background, in bits.

**RNA**

Each sequence is folded as RNAfold does. Its p-value is the share of shuffles with the same dinucleotide counts that
fold at least as stably. Columns 2 and 3 are then ``length`` and ``energy``, in kcal/mol, and the last is the structure.

**Limits**

- Every pair is aligned in full. For a large database, search with BLAST, DIAMOND, MMseqs2 or HMMER first, and bring the
  table of hits. ``e_value`` and ``q_value`` then count the whole search, and ``query_e_value`` stands beside BLAST's E.
- Coiled coils, and interspersed repeats such as Alu, are not masked. They can be significant in unrelated genes.
    ]]></help>
    <expand macro="citations"/>
</tool>
