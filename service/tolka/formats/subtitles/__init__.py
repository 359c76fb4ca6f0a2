"""SubRip, WebVTT and ASS. A format's module finds the cues, and `cues` translates them."""
