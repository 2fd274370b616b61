"""The colours of charts and maps. They are Okabe and Ito's, which are safe for the colour-blind."""

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#777777"
