<macros>
    <token name="@TOOL_VERSION@">0.2.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">25.1</token>
    <!-- The library ships with the wrappers, and words its messages by their labels. -->
    <token name="@SEQODDS@">SEQODDS_WRAPPERS='$__tool_directory__' PYTHONPATH='$__tool_directory__/lib' python -m seqodds</token>
    <token name="@THREADS@">--threads "\${GALAXY_SLOTS:-1}"</token>
    <!-- Datasets are linked under their own names, made safe: a name can give a lane and tile, and messages quote it. -->
    <token name="@DEFINE_LINKS@"><![CDATA[
#import re
#import shlex
#def quoted($text)
#return shlex.quote(str($text))
#end def
#def path($folder, $dataset)
## Galaxy's own name for a dataset has lost its accents; that of a collection's element has not.
#set $title = str($dataset.element_identifier)
#set $title = $dataset.unsanitized.name if $title == str($dataset.name) else $title
#return $folder + '/' + (re.sub(r'[^\w .,:()+-]+', '_', $title).encode()[-200:].decode(errors='ignore').lstrip('.- ') or 'dataset')
#end def
#def link($folder, $dataset)
#return "mkdir -p %s && ln -s %s '%s' &&" % ($folder, shlex.quote(str($dataset)), $path($folder, $dataset)) if $dataset else ''
#end def
#def links($folder, $datasets)
#return ' '.join([self.link('%s_%d' % (folder, number), dataset) for number, dataset in enumerate(datasets, 1)])
#end def
#def paths($folder, $datasets)
#return ' '.join(["'%s'" % self.path('%s_%d' % (folder, number), dataset) for number, dataset in enumerate(datasets, 1)])
#end def
    ]]></token>
    <!-- The columns of a table depend on the input. Each NAME.tsv tells Galaxy those of the output NAME. -->
    <token name="@NAME_COLUMNS@"><![CDATA[python -c 'import glob, json; print(json.dumps({path[:-4]: {"metadata": {"column_names": open(path, encoding="utf-8").readline().rstrip("\n").split("\t")}} for path in glob.glob("*.tsv")}))' > galaxy.json]]></token>
    <token name="@SEQUENCE_FORMATS@">fasta,fasta.gz,fastq,fastq.gz,fastqsanger.gz</token>
    <xml name="requirements">
        <requirements>
            <requirement type="package" version="3.13">python</requirement>
            <requirement type="package" version="1.88">biopython</requirement>
            <requirement type="package" version="3.16.0">h5py</requirement>
            <requirement type="package" version="2026.6.26">imagecodecs</requirement>
            <requirement type="package" version="1.8.0">python-isal</requirement>
            <requirement type="package" version="0.50.0">llvmlite</requirement>
            <requirement type="package" version="3.11.2">matplotlib-base</requirement>
            <requirement type="package" version="0.68.0">numba</requirement>
            <requirement type="package" version="2.5.4">numpy</requirement>
            <requirement type="package" version="25.0.0">pyarrow</requirement>
            <requirement type="package" version="0.6.1">python-calamine</requirement>
            <requirement type="package" version="1.18.1">scipy</requirement>
            <requirement type="package" version="3.7.0">threadpoolctl</requirement>
            <requirement type="package" version="2026.9.20">tifffile</requirement>
            <requirement type="package" version="4.67.1">tqdm</requirement>
            <requirement type="package" version="2.1.0">xopen</requirement>
        </requirements>
        <required_files>
            <include path="lib/" type="prefix"/>
            <include path="*.xml" type="glob"/>
            <exclude path="*/__pycache__/*" type="glob"/>
        </required_files>
        <version_command><![CDATA[@SEQODDS@ --version]]></version_command>
    </xml>
    <xml name="edam" tokens="topic,operation">
        <edam_topics>
            <edam_topic>@TOPIC@</edam_topic>
        </edam_topics>
        <edam_operations>
            <edam_operation>@OPERATION@</edam_operation>
        </edam_operations>
    </xml>
    <xml name="reads" token_value="" token_optional="true" token_help="">
        <param argument="--reads" type="text" value="@VALUE@" optional="@OPTIONAL@" label="Cycles in each read" help="Such as 37,I8,37 for two reads of 37 cycles around an index read of 8. @HELP@">
            <validator type="regex" message="Give whole numbers between commas, with I before an index read: 37,I8,37">^( *[Ii]?[1-9][0-9]* *(, *[Ii]?[1-9][0-9]* *)*)?$</validator>
        </param>
    </xml>
    <!-- Any text, in any script, reaches the command as it was typed. Always pass it through `quoted`. -->
    <xml name="text" tokens="argument,label" token_help="">
        <param argument="@ARGUMENT@" type="text" optional="true" label="@LABEL@" help="@HELP@">
            <sanitizer sanitize="false"/>
            <validator type="regex" message="Give one line of at most 500 characters">^.{0,500}$</validator>
        </param>
    </xml>
    <xml name="table" tokens="name,label">
        <data name="@NAME@" format="tabular" from_work_dir="@NAME@.tsv" label="${tool.name} on ${on_string}: @LABEL@">
            <yield/>
        </data>
    </xml>
    <xml name="calls">
        <param name="calls" type="data" format="h5" multiple="true" label="Calls" help="From SeqOdds call. Several datasets, or a collection of tiles, are taken together as one sample."/>
    </xml>
    <token name="@FRAME@"><![CDATA[
--bases '$frame.bases'
$frame.reverse_complement
--offset='$frame.offset'
#if str($frame.first_cycles)
    --first-cycles '$frame.first_cycles'
#end if
    ]]></token>
    <xml name="frame">
        <section name="frame" title="If few reads match, or barcodes have two parts" help="When few reads match, the summary and the report say which of these to set.">
            <param argument="--bases" type="text" value="ACGT" optional="false" label="What the called A, C, G and T really are" help="Change it only if the channels were mislabelled.">
                <validator type="regex" message="Give each of A, C, G and T once, as in CATG">^(?!.*(.).*\1)[ACGT]{4}$</validator>
            </param>
            <param argument="--reverse-complement" type="boolean" truevalue="--reverse-complement" falsevalue="" checked="false" label="The reads show the other strand"/>
            <param argument="--offset" type="integer" value="0" min="-1000" max="1000" label="Cycles before the barcode starts" help="If negative, the bases of the barcode that come before the first cycle."/>
            <param argument="--first-cycles" type="integer" optional="true" min="1" label="Cycles that read the first part" help="For barcodes in two parts that are not read whole."/>
        </section>
    </xml>
    <xml name="library">
        <param argument="--library" type="data" format="txt,fasta.gz,parquet,xlsx" label="Barcode library" help="FASTA, a list with a barcode on each line, or a table (CSV, TSV, Parquet or .xlsx)."/>
        <expand macro="text" argument="--column" label="The library's column of barcodes" help="Its name or number, or two between a comma for barcodes in two parts. Leave empty to have it found."/>
    </xml>

    <!-- The intensities that split and call read. -->
    <token name="@LINK_INTENSITIES@"><![CDATA[
#set $intensities = []
#for $dataset in ($source.inputs if $source.kind == 'several' else [$source.input])
    ## Files share a folder, so that positions are found by name, unless their names clash.
    #set $folder = 'input_%d' % len($intensities) if $path('input', $dataset) in $intensities else 'input'
    #silent $intensities.append($path($folder, $dataset))
    $link($folder, $dataset)
#end for
#if $source.kind == 'one'
    $link('positions', $source.positions)
#end if
    ]]></token>
    <token name="@INTENSITIES@"><![CDATA[
#for $linked in $intensities
    '$linked'
#end for
#if $source.kind == 'one' and $source.positions
    --positions '$path("positions", $source.positions)'
#end if
#if $spots.channels
    --channels=$quoted($spots.channels)
#end if
#if $spots.dyes
    --dyes=$quoted($spots.dyes)
#end if
#if $spots.measure
    --measure=$quoted($spots.measure)
#end if
#if $spots.pattern
    --pattern=$quoted($spots.pattern)
#end if
    ]]></token>
    <xml name="intensities" tokens="help">
        <conditional name="source">
            <param name="kind" type="select" label="The intensities are in">
                <option value="archive" selected="true">An archive of a run, or tiles from SeqOdds split</option>
                <option value="table">A table of in-situ spots</option>
                <option value="one">One dataset of any kind: also CIF, Firecrest or IPAR</option>
                <option value="several">Several datasets, to be read together</option>
            </param>
            <when value="archive">
                <param name="input" type="data" format="tar,zip,gz" label="Intensities" help="@HELP@"/>
            </when>
            <when value="table">
                <param name="input" type="data" format="csv,tsv,tabular,parquet" label="Intensities" help="If your table is not offered, choose One dataset of any kind above."/>
            </when>
            <when value="one">
                <param name="input" type="data" format="binary,txt" label="Intensities" help="@HELP@"/>
                <param argument="--positions" type="data" format="binary,txt" optional="true" label="Cluster positions" help="Only for a single CIF or IPAR file: its _pos.txt, .locs or .clocs. Other inputs hold their own."/>
            </when>
            <when value="several">
                <param name="inputs" type="data" format="binary,txt" multiple="true" label="Intensities and positions" help="Positions are matched by name: s_1_0001_pos.txt goes with s_1_0001.cif. Add the run's RunInfo.xml if you have it."/>
            </when>
        </conditional>
    </xml>
    <xml name="spot_tables">
        <section name="spots" title="Spot tables (in-situ sequencing)">
            <expand macro="text" argument="--channels" label="The base of each channel" help="Only if the channels are not named for bases. In the order of their numbers, as in C,A,T,G (- for none), or by name, as in Cy3=G,A594=T,Cy5=A,Cy7=C."/>
            <expand macro="dyes"/>
            <expand macro="text" argument="--measure" label="The measurement to use" help="For a wide table with several values per channel: the text before the cycle, such as MeanIntensity."/>
            <expand macro="text" argument="--pattern" label="How the columns are named" help="Only for a wide table whose columns are not recognised: how their names end, as in {channel}_C{cycle}.tif."/>
        </section>
    </xml>
    <xml name="dyes">
        <expand macro="text" argument="--dyes" label="The channels that each base lights" help="Only for two or three colours, as in A=red+green,C=red,G=dark,T=green."/>
    </xml>

    <!-- The sequences and scoring that pvalue and credibility share, within a conditional named `compare`. -->
    <token name="@LINK_SEQUENCES@"><![CDATA[
#for $role in ['query', 'target', 'profile']
    #if $role in $compare
        $link($role, $compare[$role])
    #end if
#end for
#if 'model' in $compare and $compare.model.kind == 'file'
    $link('hmm', $compare.model.hmm)
#end if
    ]]></token>
    <token name="@SEQUENCES@"><![CDATA[
#for $role in ['query', 'target']
    #if $role in $compare and $compare[$role]
        '$path($role, $compare[$role])'
    #end if
#end for
#if 'pairing' in $compare
    --pairing '$compare.pairing'
#end if
#if 'reading' in $compare
    --mask '$compare.reading.mask' --genetic-code '$compare.reading.genetic_code'
    #if $compare.reading.strands == 'both'
        --both-strands
    #elif $compare.reading.strands == 'one'
        --one-strand
    #end if
#end if
#if $compare.kind == 'rna'
    --rna
#elif 'model' in $compare
    #if $compare.model.kind == 'file'
        --hmm '$path("hmm", $compare.model.hmm)'
    #else
        --hmm '$compare.model.kind'
    #end if
#elif 'profile' in $compare
    --profile '$path("profile", $compare.profile)' --statistic '$compare.statistic'
#else
    #set $scoring = $compare.scoring
    --mode '$compare.mode'
    #if $scoring.letters.kind == 'named'
        --matrix '$scoring.letters.matrix'
    #elif $scoring.letters.kind == 'file'
        --matrix '$scoring.letters.matrix_file'
    #elif $scoring.letters.kind == 'match'
        --match='$scoring.letters.match' --mismatch='$scoring.letters.mismatch'
    #end if
    #if str($scoring.gap_open)
        --gap-open '$scoring.gap_open'
    #end if
    #if str($scoring.gap_extend)
        --gap-extend '$scoring.gap_extend'
    #end if
    #if $scoring.alphabet != 'auto'
        --alphabet '$scoring.alphabet'
    #end if
#end if
    ]]></token>
    <xml name="sequences">
        <param name="query" type="data" format="@SEQUENCE_FORMATS@" label="Query sequences" help="DNA or protein, as FASTA or FASTQ."/>
        <param name="target" type="data" format="@SEQUENCE_FORMATS@" optional="true" label="Target sequences" help="Leave empty to compare the query sequences with each other."/>
        <expand macro="pairing"/>
        <expand macro="reading"/>
    </xml>
    <xml name="reading">
        <section name="reading" title="Masks, strands and frames">
            <param argument="--mask" type="select" label="Letters that count as no evidence" help="Runs of N or X never count. The score and the alignment are still those of all the letters.">
                <option value="repeats" selected="true">Tandem repeats and biased stretches</option>
                <option value="lower-case">Lower-case letters</option>
                <option value="both">Both of those</option>
                <option value="none">No others: the plain test</option>
            </param>
            <param name="strands" type="select" label="Strands of DNA to try" help="(--both-strands, --one-strand)">
                <option value="auto" selected="true">Both, except in global or overlap alignment of DNA with DNA</option>
                <option value="both">Always both</option>
                <option value="one">Only the strand as given</option>
            </param>
            <param argument="--genetic-code" type="select" label="Genetic code" help="DNA is translated when it is compared with protein.">
                <option value="1" selected="true">1: Standard</option>
                <option value="2">2: Vertebrate Mitochondrial</option>
                <option value="3">3: Yeast Mitochondrial</option>
                <option value="4">4: Mold Mitochondrial</option>
                <option value="5">5: Invertebrate Mitochondrial</option>
                <option value="6">6: Ciliate Nuclear</option>
                <option value="9">9: Echinoderm Mitochondrial</option>
                <option value="10">10: Euplotid Nuclear</option>
                <option value="11">11: Bacterial</option>
                <option value="12">12: Alternative Yeast Nuclear</option>
                <option value="13">13: Ascidian Mitochondrial</option>
                <option value="14">14: Alternative Flatworm Mitochondrial</option>
                <option value="15">15: Blepharisma Macronuclear</option>
                <option value="16">16: Chlorophycean Mitochondrial</option>
                <option value="21">21: Trematode Mitochondrial</option>
                <option value="22">22: Scenedesmus obliquus Mitochondrial</option>
                <option value="23">23: Thraustochytrium Mitochondrial</option>
                <option value="24">24: Pterobranchia Mitochondrial</option>
                <option value="25">25: Candidate Division SR1</option>
                <option value="26">26: Pachysolen tannophilus Nuclear</option>
                <option value="27">27: Karyorelict Nuclear</option>
                <option value="28">28: Condylostoma Nuclear</option>
                <option value="29">29: Mesodinium Nuclear</option>
                <option value="30">30: Peritrich Nuclear</option>
                <option value="31">31: Blastocrithidia Nuclear</option>
                <option value="32">32: Balanophoraceae Plastid</option>
                <option value="33">33: Cephalodiscidae Mitochondrial</option>
            </param>
        </section>
    </xml>
    <xml name="pairing">
        <param argument="--pairing" type="select" label="Pairs to compare">
            <option value="all" selected="true">Every query with every target</option>
            <option value="zip">In order: the first with the first, the second with the second</option>
        </param>
    </xml>
    <xml name="profile">
        <param argument="--profile" type="data" format="hmm3,txt" label="Profile HMMs" help="A HMMER3 file of one or many profiles, from Pfam or hmmbuild."/>
    </xml>
    <xml name="profile_and_targets">
        <expand macro="profile"/>
        <param name="target" type="data" format="@SEQUENCE_FORMATS@" label="Target sequences" help="FASTA or FASTQ."/>
        <expand macro="pairing"/>
        <expand macro="statistic"/>
        <expand macro="reading"/>
    </xml>
    <xml name="hmm_and_sequences">
        <conditional name="model">
            <param name="kind" type="select" label="Model">
                <option value="cpg-islands" selected="true">CpG islands, in vertebrate DNA</option>
                <option value="membrane-helices">Membrane helices, in proteins</option>
                <option value="file">A model from the history</option>
            </param>
            <when value="cpg-islands"/>
            <when value="membrane-helices"/>
            <when value="file">
                <param argument="--hmm" type="data" format="txt" label="Model file" help="States, emissions and transitions in TOML, as the help below shows."/>
            </when>
        </conditional>
        <param name="query" type="data" format="@SEQUENCE_FORMATS@" label="Query sequences" help="FASTA or FASTQ."/>
    </xml>
    <token name="@HMM_HELP@"><![CDATA[
**Hidden Markov models**

Choose a model for CpG islands or membrane helices, or upload your own as text. A state without emissions is silent, and
states with the same ``label`` count as one::

    alphabet = "dna"
    background = [0.3, 0.2, 0.2, 0.3]
    start = { plain = 1 }

    [states.plain]
    emissions = { A = 0.3, C = 0.2, G = 0.2, T = 0.3 }
    transitions = { plain = 0.99, rich = 0.01 }

    [states.rich]
    emissions = { A = 0.1, C = 0.4, G = 0.4, T = 0.1 }
    transitions = { rich = 0.95, plain = 0.05 }
]]></token>
    <xml name="rna">
        <param name="query" type="data" format="@SEQUENCE_FORMATS@" label="RNA sequences" help="FASTA or FASTQ, of up to 3,000 bases each. T is read as U."/>
    </xml>
    <xml name="statistic">
        <param argument="--statistic" type="select" label="Score">
            <option value="forward" selected="true">Forward: the sum over all alignments, as HMMER reports</option>
            <option value="viterbi">Viterbi: the best alignment alone</option>
        </param>
    </xml>
    <xml name="scoring">
        <param argument="--mode" type="select" label="Kind of alignment">
            <option value="local" selected="true">Local: the best-matching parts</option>
            <option value="global">Global: both sequences from end to end</option>
            <option value="semiglobal">Semiglobal: the whole query, anywhere in the target</option>
            <option value="overlap">Overlap: global with free end gaps, as in EMBOSS needle</option>
        </param>
        <section name="scoring" title="Scoring">
            <conditional name="letters">
                <param name="kind" type="select" label="Scores of aligned letters">
                    <option value="standard" selected="true">Standard: BLOSUM62 for protein, +5 and -4 for DNA</option>
                    <option value="named">A published matrix</option>
                    <option value="file">A matrix from the history</option>
                    <option value="match">One score for a match, and one for a mismatch</option>
                </param>
                <when value="standard"/>
                <when value="named">
                    <param argument="--matrix" type="select" label="Matrix">
                        <option value="BLOSUM45">BLOSUM45</option>
                        <option value="BLOSUM50">BLOSUM50</option>
                        <option value="BLOSUM62" selected="true">BLOSUM62</option>
                        <option value="BLOSUM80">BLOSUM80</option>
                        <option value="BLOSUM90">BLOSUM90</option>
                        <option value="PAM30">PAM30</option>
                        <option value="PAM70">PAM70</option>
                        <option value="PAM250">PAM250</option>
                        <option value="BENNER6">BENNER6</option>
                        <option value="BENNER22">BENNER22</option>
                        <option value="BENNER74">BENNER74</option>
                        <option value="BLASTP">BLASTP</option>
                        <option value="DAYHOFF">DAYHOFF</option>
                        <option value="FENG">FENG</option>
                        <option value="GENETIC">GENETIC</option>
                        <option value="GONNET1992">GONNET1992</option>
                        <option value="JOHNSON">JOHNSON</option>
                        <option value="JONES">JONES</option>
                        <option value="LEVIN">LEVIN</option>
                        <option value="MCLACHLAN">MCLACHLAN</option>
                        <option value="MDM78">MDM78</option>
                        <option value="RAO">RAO</option>
                        <option value="RISLER">RISLER</option>
                        <option value="STR">STR</option>
                        <option value="BLASTN">BLASTN (DNA)</option>
                        <option value="HOXD70">HOXD70 (DNA)</option>
                        <option value="MEGABLAST">MEGABLAST (DNA)</option>
                        <option value="NUC.4.4">NUC.4.4 (DNA)</option>
                        <option value="TRANS">TRANS (DNA)</option>
                    </param>
                </when>
                <when value="file">
                    <param name="matrix_file" type="data" format="txt" label="Matrix" help="As NCBI, EMBOSS and FASTA write them: a row of letters, then each letter and its scores. It may have as few as two letters."/>
                </when>
                <when value="match">
                    <param argument="--match" type="float" value="5" min="0" max="10000" label="Score of a match"/>
                    <param argument="--mismatch" type="float" value="-4" min="-10000" max="10000" label="Score of a mismatch" help="Usually negative."/>
                </when>
            </conditional>
            <param argument="--gap-open" type="float" min="0" optional="true" label="Cost of opening a gap" help="A gap of k letters costs opening + k × extension, as in BLAST. Leave empty for 11 (protein) or 12 (DNA)."/>
            <param argument="--gap-extend" type="float" min="0" optional="true" label="Cost of each letter in a gap" help="Leave empty for 1 (protein) or 4 (DNA)."/>
            <param argument="--alphabet" type="select" label="The sequences are">
                <option value="auto" selected="true">Told from their letters</option>
                <option value="dna">DNA or RNA</option>
                <option value="protein">Protein</option>
            </param>
        </section>
    </xml>

    <xml name="seed">
        <param argument="--seed" type="integer" value="1" min="0" max="2147483647" label="Random seed" help="The same seed gives the same result."/>
    </xml>
    <!-- For tests: a complete PDF with this title and number of pages (both patterns), and text drawn on them. -->
    <xml name="is_pdf" tokens="title" token_pages="[1-9][0-9]*">
        <assert_contents>
            <has_text_matching expression="/Title \(@TITLE@\)"/>
            <has_text_matching expression="/Count @PAGES@\s"/>
            <has_text text="/Type /Font"/>
            <has_text text="%%EOF"/>
        </assert_contents>
    </xml>
    <xml name="citations">
        <citations>
            <citation type="bibtex">@misc{seqodds,
    author = {{The SeqOdds developers}},
    title = {SeqOdds: honest odds on base calls and alignments},
    note = {Version @TOOL_VERSION@}
}</citation>
            <yield/>
        </citations>
    </xml>
    <xml name="seraphim_citation">
        <citation type="bibtex">@techreport{bravo2009,
    author = {Corrada Bravo, H{\'e}ctor and Irizarry, Rafael A.},
    title = {Model-Based Quality Assessment and Base-Calling for Second-Generation Sequencing Data},
    institution = {Johns Hopkins University, Department of Biostatistics},
    type = {Working Paper},
    number = {184},
    year = {2009}
}</citation>
    </xml>
</macros>
