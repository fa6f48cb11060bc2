"""Finds the countries of a posting's places, in an index of GeoNames and ISO 3166."""
