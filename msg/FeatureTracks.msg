# The newest point of each live trajectory in one image.
std_msgs/Header header  # the image's

uint64 run_id  # changes when the tracker restarts; ids of different runs are unrelated
uint32 image_width
uint32 image_height

int64[] ids          # N, ascending
float32[] positions  # N x 2: x and y in pixels
int32[] ages         # N, in frames; 0 in a trajectory's first

string descriptor_name  # empty without descriptors
uint32 descriptor_size  # D
float32[] descriptors   # N x D
