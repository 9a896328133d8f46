"""Tables, statistics, figures and the HTML report, all computed from the stored records."""
