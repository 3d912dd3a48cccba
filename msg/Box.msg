# In pixels of the source image. x and y are the top left corner.
float64 x
float64 y
float64 width
float64 height
