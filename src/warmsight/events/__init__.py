"""Who came and when: visits, their log, their pictures and their page."""
