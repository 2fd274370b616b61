"""A record's pictures. `intervals` and `shading` say what they show, for both ways of drawing them.

`plots` draws on a user's Matplotlib axes. The report's own are SVG, from `svg_charts` and `svg_maps`:
loading Matplotlib and drawing with it would take a quarter of the whole command's time.
"""
