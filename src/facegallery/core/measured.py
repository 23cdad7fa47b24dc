"""The product's measured error rates, as reports quote them. They hold for the defaults only."""

COMMAND = "facegallery evaluate lfw/gallery.csv lfw/probes.csv --face center"
DATA = "Labeled Faces in the Wild (LFW), which are mostly frontal press photos"
METHODS = ("fused", "embedding")
MODEL_FILES = {"dlib_face_recognition_resnet_model_v1.dat", "mmod_human_face_detector.dat"}

GALLERY_SUBJECTS = 2203
MATED_PROBES = 1486
STRANGER_PROBES = 929

# Each pair is by those methods: with the re-ranking by detail, and without it.
# By rank: the share of enrolled people who were not among that many first candidates.
MISSES = {1: (0.058, 0.071), 10: (0.009, 0.010), 50: (0.005, 0.005)}
# By false positive identification rate: the false negative identification rate.
FNIR = {0.01: (0.199, 0.240), 0.10: (0.103, 0.117)}
