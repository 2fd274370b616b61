"""A record's pictures. `intervals` and `shading` say what they show, for both ways of drawing them.

`plots` draws on a user's Matplotlib axes. The report's own come from `svg_charts`, `bars` and `viewer`:
loading Matplotlib and drawing with it would take a quarter of the whole command's time.
"""
