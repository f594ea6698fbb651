"""MegaDepth, in D2-Net's, glue-factory's and LoFTR's layouts."""
