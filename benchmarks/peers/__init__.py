"""speechseq beside the programs that people use now."""
