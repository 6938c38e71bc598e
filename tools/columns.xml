<tool id="seqodds_columns" name="SeqOdds columns" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>of a multiple alignment that can be trusted</description>
    <macros>
        <import>macros.xml</import>
        <xml name="alignment" tokens="name,label">
            <data name="@NAME@" format="fasta" from_work_dir="@NAME@.out" label="${tool.name} on ${on_string}: @LABEL@">
                <filter>extras and '@NAME@' in extras</filter>
                <change_format>
                    <when input="output_format" value="phylip" format="phylip"/>
                    <when input="output_format" value="nexus" format="nex"/>
                    <when input="output_format" value="clustal" format="clustal"/>
                    <when input="output_format" value="stockholm" format="stockholm"/>
                </change_format>
            </data>
        </xml>
    </macros>
    <expand macro="edam" topic="topic_0080" operation="operation_0447"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
$link('alignment', $alignment)
@SEQODDS@ columns '$path("alignment", $alignment)'
#if $alphabet != 'auto'
    --alphabet '$alphabet'
#end if
--min-probability '$min_probability'
--output-format '$output_format'
#set $wanted = str($extras).split(',')
#for $name, $ending in [('masked', 'out'), ('trimmed', 'out'), ('pdf', 'pdf'), ('rows', 'tsv'), ('letters', 'tsv'), ('pairs', 'tsv')]
    #if $name in $wanted
        --$name ${name}.${ending}
    #end if
#end for
--seed '$advanced.seed'
@THREADS@
-o columns.tsv
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <param name="alignment" type="data" format="fasta,fasta.gz,clustal,stockholm,phylip,nex,txt" label="Multiple alignment" help="Aligned FASTA, A2M, A3M, Clustal, Stockholm, PHYLIP, NEXUS or EMBOSS, from any aligner."/>
        <param argument="--alphabet" type="select" label="The sequences are" help="Codons are judged by their amino acids, and are masked or removed whole.">
            <option value="auto" selected="true">Told from their letters</option>
            <option value="protein">Protein</option>
            <option value="dna">DNA or RNA</option>
            <option value="codon">Codons, from the first column</option>
        </param>
        <param argument="--min-probability" type="float" value="0.5" min="0" max="1" label="Least score to keep" help="Below 0.5, a letter is more likely misplaced than not. Raise this to be stricter."/>
        <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Further outputs">
            <option value="masked" selected="true">The alignment with doubtful letters masked</option>
            <option value="trimmed">The alignment without doubtful columns</option>
            <option value="pdf" selected="true">A shaded picture</option>
            <option value="rows" selected="true">The score of each sequence</option>
            <option value="letters">The score of each letter</option>
            <option value="pairs">The probability of each two letters of a column</option>
        </param>
        <param argument="--output-format" type="select" label="Write alignments as" help="IQ-TREE, RAxML and FastTree take FASTA, PhyML takes PHYLIP, and MrBayes takes NEXUS.">
            <option value="fasta" selected="true">FASTA</option>
            <option value="phylip">PHYLIP</option>
            <option value="nexus">NEXUS</option>
            <option value="clustal">Clustal</option>
            <option value="stockholm">Stockholm</option>
        </param>
        <section name="advanced" title="Advanced options">
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="table" name="columns" label="columns"/>
        <expand macro="alignment" name="masked" label="masked alignment"/>
        <expand macro="alignment" name="trimmed" label="trimmed alignment"/>
        <data name="picture" format="pdf" from_work_dir="pdf.pdf" label="${tool.name} on ${on_string}: picture">
            <filter>extras and 'pdf' in extras</filter>
        </data>
        <expand macro="table" name="rows" label="sequences">
            <filter>extras and 'rows' in extras</filter>
        </expand>
        <expand macro="table" name="letters" label="letters">
            <filter>extras and 'letters' in extras</filter>
        </expand>
        <expand macro="table" name="pairs" label="pairs">
            <filter>extras and 'pairs' in extras</filter>
        </expand>
    </outputs>
    <tests>
        <test expect_num_outputs="7">
            <param name="alignment" value="family.fasta" ftype="fasta"/>
            <param name="min_probability" value="0.8"/>
            <param name="extras" value="masked,trimmed,pdf,rows,letters,pairs"/>
            <param name="output_format" value="phylip"/>
            <output name="columns" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="81"/>
                </assert_contents>
            </output>
            <output name="masked" ftype="phylip">
                <assert_contents>
                    <has_line line="8 80"/>
                    <has_text_matching expression="\nslipped +[A-Z-]+X{10}"/>
                </assert_contents>
            </output>
            <output name="trimmed" ftype="phylip">
                <assert_contents>
                    <has_text_matching expression="^8 [1-7][0-9]\n"/>
                </assert_contents>
            </output>
            <output name="picture" ftype="pdf">
                <expand macro="is_pdf" title="Alignment columns" pages="2"/>
            </output>
            <output name="rows" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nslipped\t0\.[2-5]"/>
                </assert_contents>
            </output>
            <output name="letters" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\nkin_1\t5\t5\t[A-Z]\t0\.9"/>
                </assert_contents>
            </output>
            <output name="pairs" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="\n5\tkin_1\tkin_2\t0\.9"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <param name="alignment" value="proteins.fasta" ftype="fasta"/>
            <assert_stderr>
                <has_text text="not aligned"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Says which letters, columns and sequences of a multiple alignment can be trusted, and masks or removes the rest. Use it
between an aligner, such as MAFFT, and a tree builder, such as IQ-TREE.

For each two letters of a column it finds the probability that they are truly homologous. A letter's score is its mean
with the other letters of its column. The score of a column, or of a sequence, is the mean of its letters.

**Input**

One alignment of protein, DNA, RNA or codons, with at least two sequences.

**Outputs**

- **Columns**: each column's score, and its place in the trimmed alignment.
- **Masked alignment**: doubtful letters become X, or N in DNA. This loses less than removing whole columns.
- **Trimmed alignment**: doubtful columns are removed.
- **Picture**: the alignment, from orange (doubtful) to blue (sure).
- **Sequences**: one that scores far below the others is misaligned, reversed or unrelated.

**Example**

A column that scores 0.75 has about a quarter of its pairs of letters wrong. If that comes from one sequence in eight,
masking hides that one letter and keeps the other seven.

**Limits**

- Past 32 sequences, each is compared with a random sample of the others.
- For proteins the probabilities were fitted to structural alignments, and are somewhat too high in loops. For DNA they
  were fitted to simulations.
- The table of pairs grows with the square of the number of sequences.
    ]]></help>
    <expand macro="citations"/>
</tool>
