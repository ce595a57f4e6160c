replaced draft
