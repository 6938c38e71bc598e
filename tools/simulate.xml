<tool id="seqodds_simulate" name="SeqOdds simulate" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>raw intensities whose true bases are known</description>
    <macros>
        <import>macros.xml</import>
        <xml name="flow_cell">
            <expand macro="reads" value="36" optional="false"/>
            <conditional name="dna">
                <param name="source" type="select" label="DNA to sequence">
                    <option value="random" selected="true">A random genome</option>
                    <option value="history">A reference from the history</option>
                </param>
                <when value="random">
                    <param argument="--genome-length" type="integer" value="5000" min="1" max="300000000" label="Length of the random genome"/>
                    <param argument="--at-share" type="float" value="0.5" min="0" max="1" label="Share of A and T in the random genome"/>
                </when>
                <when value="history">
                    <param argument="--reference" type="data" format="fasta,fasta.gz" label="Reference"/>
                </when>
            </conditional>
            <section name="library" title="Library and variants">
                <param argument="--amplicon" type="boolean" truevalue="--amplicon" falsevalue="" label="Sequence amplicons" help="Every fragment is the start of a record, up to the fragment length, and not a random piece."/>
                <param argument="--insert-size" type="integer" value="400" min="1" max="100000" label="Mean length of a fragment"/>
                <param argument="--indexes" type="integer" value="4" min="1" max="10000" label="Number of different sequences in index reads"/>
                <param argument="--variants" type="integer" value="0" min="0" max="1000000" label="Substitutions to plant"/>
                <param argument="--variant-frequency" type="float" value="1.0" min="0" max="1" label="Share of the clusters that carry the substitutions"/>
            </section>
            <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Also write">
                <option value="genome" selected="true">The reference, without the variants (--genome)</option>
                <option value="truth">Each cluster's true reads (--truth)</option>
                <option value="variants">The planted variants (--variant-table)</option>
            </param>
        </xml>
    </macros>
    <expand macro="edam" topic="topic_3168" operation="operation_2426"/>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@DEFINE_LINKS@
#if $files.format != 'spots' and $files.dna.source == 'history'
    $link('reference', $files.dna.reference)
#end if
@SEQODDS@ simulate
#if $files.format == 'cif'
    -o tile.cif --positions tile_pos.txt
#elif $files.format == 'tar'
    -o run.tar --tiles '$files.tiles'
#else
    #if $files.form.layout == 'images'
        -o images.tar --blur '$files.form.blur' --drift '$files.form.drift'
    #elif $files.form.layout == 'long'
        -o long_table.csv
    #else
        -o spot_table.tsv
    #end if
    --format '$files.form.layout' --tiles '$files.tiles'
    --library barcode_library.tsv
    --barcodes '$files.barcodes'
    --abundance-spread '$files.abundance_spread'
    --spots-per-cell '$files.spots_per_cell'
    --unlisted '$files.unlisted'
    --background '$files.background'
    --brightness-jumps '$files.brightness_jumps'
    #if $files.dyes
        --dyes=$quoted($files.dyes)
    #end if
#end if
#if $files.format != 'spots'
    #if $files.dna.source == 'history'
        --reference '$path("reference", $files.dna.reference)'
    #else
        --genome-length '$files.dna.genome_length'
        --at-share '$files.dna.at_share'
    #end if
    $files.library.amplicon
    --insert-size='$files.library.insert_size'
    --indexes='$files.library.indexes'
    --variants='$files.library.variants'
    --variant-frequency='$files.library.variant_frequency'
#end if
#if 'truth' in $files.extras
    --truth truth.fasta
#end if
#if 'genome' in $files.extras
    --genome genome.fasta
#end if
#if 'variants' in $files.extras
    --variant-table variant_table.tsv
#end if
--clusters '$clusters'
--reads '$files.reads'
--mixed='$faults.mixed'
--lag='$chemistry.lag'
--lead='$chemistry.lead'
--decay='$chemistry.decay'
--build-up='$chemistry.build_up'
--brightness='$optics.brightness'
--brightness-spread='$optics.brightness_spread'
--crosstalk='$optics.crosstalk'
--cycle-jitter='$optics.cycle_jitter'
--density='$optics.density'
--bleed='$optics.bleed'
--bleed-width='$optics.bleed_width'
--noise='$faults.noise'
--signal-noise='$faults.signal_noise'
--noise-correlation='$faults.noise_correlation'
--heavy-tails='$faults.heavy_tails'
--missing='$faults.missing'
--bad-area='$faults.bad_area'
--bad-gain='$faults.bad_gain'
#if $faults.bad_cycles
    --bad-cycles '$faults.bad_cycles'
#end if
--seed '$seed'
@THREADS@
&& @NAME_COLUMNS@
    ]]></command>
    <inputs>
        <conditional name="files">
            <param argument="--format" type="select" label="Make">
                <option value="tar" selected="true">A run folder, as a tar archive</option>
                <option value="cif">One tile, as a CIF file and its positions</option>
                <option value="spots">In-situ spots, and their barcode library</option>
            </param>
            <when value="tar">
                <param argument="--tiles" type="integer" value="1" min="1" max="9999" label="Tiles"/>
                <expand macro="flow_cell"/>
            </when>
            <when value="cif">
                <expand macro="flow_cell"/>
            </when>
            <when value="spots">
                <conditional name="form">
                    <param name="layout" type="select" label="Write them as">
                        <option value="long" selected="true">A long table: a row for each spot, cycle and channel</option>
                        <option value="wide">A wide table: a row for each spot</option>
                        <option value="images">Microscope images, with cell labels</option>
                    </param>
                    <when value="long"/>
                    <when value="wide"/>
                    <when value="images">
                        <param argument="--blur" type="float" value="1.3" min="0.6" max="8" label="Standard deviation of a spot, in pixels"/>
                        <param argument="--drift" type="float" value="4.0" min="0" max="200" label="Largest shift of a cycle, in pixels"/>
                    </when>
                </conditional>
                <param argument="--tiles" type="integer" value="1" min="1" max="9999" label="Tiles"/>
                <param name="reads" type="integer" value="11" min="1" max="1000" label="Cycles"/>
                <param argument="--barcodes" type="integer" value="1000" min="1" max="5000000" label="Barcodes in the library" help="Their length is the number of cycles."/>
                <param argument="--abundance-spread" type="float" value="0.7" min="0" max="3" label="Standard deviation of log abundance among barcodes"/>
                <param argument="--spots-per-cell" type="float" value="3.0" min="1" max="1000" label="Mean number of spots in a cell"/>
                <param argument="--unlisted" type="float" value="0.15" min="0" max="1" label="Share of the spots whose sequence is in no library"/>
                <param argument="--background" type="float" value="0.1" min="0" max="5" label="Mean autofluorescence in each channel, relative to a spot's brightness"/>
                <param argument="--brightness-jumps" type="float" value="0.25" min="0" max="1" label="Standard deviation of a spot's log gain among cycles"/>
                <expand macro="dyes"/>
                <param name="extras" type="select" multiple="true" optional="true" display="checkboxes" label="Also write">
                    <option value="truth">Each spot's true read (--truth)</option>
                </param>
            </when>
        </conditional>
        <param argument="--clusters" type="integer" value="10000" min="1" max="5000000" label="Clusters or spots in each tile"/>
        <section name="chemistry" title="Chemistry">
            <param argument="--lag" type="float" value="0.005" min="0" max="0.2" label="Share of the strands that fall behind in each cycle"/>
            <param argument="--lead" type="float" value="0.003" min="0" max="0.2" label="Share of the strands that run ahead in each cycle"/>
            <param argument="--decay" type="float" value="0.008" min="0" max="0.2" label="Typical loss of signal in each cycle"/>
            <param argument="--build-up" type="float" value="0.003" min="0" max="0.2" label="Share of the T dye that stays on its cluster for good"/>
        </section>
        <section name="optics" title="Optics">
            <param argument="--brightness" type="float" value="800.0" min="20" max="5000" label="Median signal of a cluster in its first cycle"/>
            <param argument="--brightness-spread" type="float" value="0.35" min="0" max="1" label="Standard deviation of log brightness among clusters"/>
            <param argument="--crosstalk" type="float" value="1.0" min="0" max="1.25" label="Strength of the overlap between dyes" help="0 is none, 1 is typical."/>
            <param argument="--cycle-jitter" type="float" value="0.03" min="0" max="0.3" label="Standard deviation of each cycle's log gain and relative offset"/>
            <param argument="--density" type="float" value="0.02" min="0.0001" max="0.2" label="Clusters per square pixel"/>
            <param argument="--bleed" type="float" value="0.2" min="-1" max="1" label="Share of a neighbour's light seen at distance zero" help="May be negative."/>
            <param argument="--bleed-width" type="float" value="1.6" min="0.5" max="3" label="Pixels over which that share falls off, as a Gaussian"/>
        </section>
        <section name="faults" title="Noise and faults">
            <param argument="--mixed" type="float" value="0.02" min="0" max="1" label="Share of the clusters that hold a second, weaker template"/>
            <param argument="--noise" type="float" value="0.08" min="0" max="10" label="Background noise, relative to the median brightness"/>
            <param argument="--signal-noise" type="float" value="0.05" min="0" max="1" label="Further noise, relative to the signal in the channel"/>
            <param argument="--noise-correlation" type="float" value="0.15" min="0" max="0.95" label="Correlation of the noise between channels"/>
            <param argument="--heavy-tails" type="float" value="0.0" min="0" max="0.5" label="1 / degrees of freedom of Student-t noise" help="0 is Gaussian."/>
            <param argument="--missing" type="float" value="0.0" min="0" max="1" label="Share of the measurements that are lost, and written as four zeros"/>
            <param argument="--bad-cycles" type="text" optional="true" label="Cycles that are dim over part of the tile" help="Counted from 1 through all reads, such as 16,18.">
                <validator type="regex" message="Give cycle numbers between commas: 16,18">^[0-9, ]*$</validator>
            </param>
            <param argument="--bad-area" type="float" value="0.4" min="0" max="1" label="Share of the tile that is dim in a bad cycle"/>
            <param argument="--bad-gain" type="float" value="0.15" min="0" max="1" label="Share of the signal that is left there"/>
        </section>
        <expand macro="seed"/>
    </inputs>
    <outputs>
        <data name="run" format="tar" from_work_dir="run.tar" label="${tool.name}: run">
            <filter>files['format'] == 'tar'</filter>
        </data>
        <data name="tile" format="binary" from_work_dir="tile.cif" label="${tool.name}: intensities">
            <filter>files['format'] == 'cif'</filter>
        </data>
        <data name="positions" format="txt" from_work_dir="tile_pos.txt" label="${tool.name}: positions">
            <filter>files['format'] == 'cif'</filter>
        </data>
        <data name="spot_table" format="tabular" from_work_dir="spot_table.tsv" label="${tool.name}: spots">
            <filter>files['format'] == 'spots' and files['form']['layout'] == 'wide'</filter>
        </data>
        <data name="long_table" format="csv" from_work_dir="long_table.csv" label="${tool.name}: spots, long table">
            <filter>files['format'] == 'spots' and files['form']['layout'] == 'long'</filter>
        </data>
        <data name="images" format="tar" from_work_dir="images.tar" label="${tool.name}: images">
            <filter>files['format'] == 'spots' and files['form']['layout'] == 'images'</filter>
        </data>
        <data name="barcode_library" format="tabular" from_work_dir="barcode_library.tsv" label="${tool.name}: barcode library">
            <filter>files['format'] == 'spots'</filter>
        </data>
        <data name="genome" format="fasta" from_work_dir="genome.fasta" label="${tool.name}: reference">
            <filter>files['extras'] and 'genome' in files['extras']</filter>
        </data>
        <data name="truth" format="fasta" from_work_dir="truth.fasta" label="${tool.name}: true reads">
            <filter>files['extras'] and 'truth' in files['extras']</filter>
        </data>
        <data name="variant_table" format="tabular" from_work_dir="variant_table.tsv" label="${tool.name}: variants">
            <filter>files['extras'] and 'variants' in files['extras']</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <conditional name="files">
                <param name="format" value="tar"/>
                <param name="tiles" value="2"/>
                <param name="reads" value="8,I4,8"/>
                <conditional name="dna">
                    <param name="source" value="random"/>
                    <param name="genome_length" value="600"/>
                    <param name="at_share" value="1"/>
                </conditional>
            </conditional>
            <param name="clusters" value="50"/>
            <output name="run" ftype="tar">
                <assert_contents>
                    <has_archive_member path="run/Data/Intensities/L001/C20.1/s_1_2.cif">
                        <has_size size="413"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <output name="genome" ftype="fasta">
                <assert_contents>
                    <has_line_matching expression="[AT]{600}"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="4">
            <conditional name="files">
                <param name="format" value="cif"/>
                <conditional name="dna">
                    <param name="source" value="history"/>
                    <param name="reference" value="genome.fasta"/>
                </conditional>
                <section name="library">
                    <param name="amplicon" value="true"/>
                    <param name="variants" value="3"/>
                </section>
                <param name="extras" value="truth,variants"/>
            </conditional>
            <param name="clusters" value="50"/>
            <section name="optics">
                <param name="bleed" value="-0.1"/>
            </section>
            <section name="faults">
                <param name="bad_cycles" value="16,18"/>
            </section>
            <output name="tile" ftype="binary">
                <assert_contents>
                    <has_size size="14413"/>
                </assert_contents>
            </output>
            <output name="positions" ftype="txt">
                <assert_contents>
                    <has_n_lines n="50"/>
                </assert_contents>
            </output>
            <output name="truth" ftype="fasta">
                <assert_contents>
                    <has_line_matching expression="[ACGT]{36}" n="50"/>
                </assert_contents>
            </output>
            <output name="variant_table" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="genome\t[1-3]?[0-9]\t[ACGT]\t[ACGT]" n="3"/>
                </assert_contents>
                <metadata name="column_names" value="record,position,reference,variant"/>
            </output>
        </test>
        <test expect_num_outputs="2">
            <conditional name="files">
                <param name="format" value="spots"/>
                <conditional name="form">
                    <param name="layout" value="wide"/>
                </conditional>
                <param name="barcodes" value="20"/>
                <param name="dyes" value="A=red+green,C=red,G=dark,T=green"/>
                <param name="reads" value="9"/>
            </conditional>
            <param name="clusters" value="50"/>
            <output name="spot_table" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="51"/>
                    <has_text text="green"/>
                </assert_contents>
            </output>
            <output name="barcode_library" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="21"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="2">
            <section name="faults">
                <param name="bad_cycles" value="99"/>
            </section>
            <assert_stderr>
                <has_text_matching expression="99"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Makes the raw intensities of an Illumina run, or of in-situ spots, whose true bases are known, to try the other
SeqOdds tools or to see what a fault does to the calls. It models crosstalk between dyes, phasing, decay, dye build-
up, light from neighbouring clusters, mixed clusters, dim patches, lost measurements and noise. The defaults give an
ordinary, good run.

**Input**

None is needed. A reference in FASTA may take the place of the random genome; each N in it becomes a random base.

**Outputs**

- A tar of a run folder, one tile as a CIF file and its positions, or a spot table and its barcode library.
  **SeqOdds call** reads each of them.
- Or a tar of in-situ images for **SeqOdds spots**, named like ``tile1_cycle1.tif`` and ``tile1_cells.tif``.
- Optionally the reference, the table of planted variants, and each cluster's true reads in the order of the clusters.

**Example**

To test a SNP workflow, plant 10 substitutions under *Library and variants* and tick *The planted variants*. Call the
run, export its reads, align them to the reference, and compare the SNPs that you find with the table.

**Limits**

- A tile has at most 5 million clusters, 1,000 cycles, and a billion of the two multiplied. A reference has at most
  300 million bases.
- Variants are substitutions only. Real runs have faults that no simulation has.
    ]]></help>
    <expand macro="citations"/>
</tool>
