<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">25.1</token>
    <!-- The library ships with the wrappers. The command itself holds BLAS to the threads it is given. -->
    <token name="@SEQODDS@">PYTHONPATH='$__tool_directory__/lib' python -m seqodds</token>
    <token name="@THREADS@">--threads "\${GALAXY_SLOTS:-1}"</token>
    <!-- A dataset's name, made safe as a file name: it can give a lane and tile, and messages quote it. -->
    <token name="@DEFINE_SAFE_NAME@"><![CDATA[
#import re
#def safe_name($dataset)
#return re.sub(r'[^A-Za-z0-9_.-]', '_', str($dataset.element_identifier))[-120:].lstrip('.-') or 'dataset'
#end def
    ]]></token>
    <xml name="requirements">
        <requirements>
            <requirement type="package" version="3.13">python</requirement>
            <requirement type="package" version="1.88">biopython</requirement>
            <requirement type="package" version="3.16.0">h5py</requirement>
            <requirement type="package" version="1.8.0">python-isal</requirement>
            <requirement type="package" version="3.11.2">matplotlib-base</requirement>
            <requirement type="package" version="0.68.0">numba</requirement>
            <requirement type="package" version="2.5.4">numpy</requirement>
            <requirement type="package" version="25.0.0">pyarrow</requirement>
            <requirement type="package" version="1.18.1">scipy</requirement>
            <requirement type="package" version="3.7.0">threadpoolctl</requirement>
            <requirement type="package" version="2.1.0">xopen</requirement>
        </requirements>
        <required_files>
            <include path="lib/" type="prefix"/>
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
    <xml name="seed">
        <param argument="--seed" type="integer" value="1" min="0" max="2147483647" label="Random seed" help="The same seed gives the same result."/>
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
