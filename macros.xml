<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">25.1</token>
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
    </xml>
</macros>
