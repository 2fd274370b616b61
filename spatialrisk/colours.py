"""The colours of charts and maps. All are safe for the colour-blind."""

# Okabe and Ito's.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#777777"

# Even steps along the public-domain scales of those names, from dark to light.
VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")
MAGMA = ("#000004", "#1d1147", "#51127c", "#832681", "#b73779", "#e75263", "#fc8961", "#fec488", "#fcfdbf")
CIVIDIS = ("#00224e", "#1a386f", "#434e6c", "#61656f", "#7d7c78", "#9b9476", "#bcae6c", "#dec958", "#fee838")
