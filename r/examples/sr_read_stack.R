sr_read_stack(system.file("ex/elev.tif", package = "terra"))
