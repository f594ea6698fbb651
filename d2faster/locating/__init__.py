"""Finding a template in a screenshot: propose, align, verify."""
