"""These modules work out the files of the artifacts that an ArtifactGenerator makes."""
