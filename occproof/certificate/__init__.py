"""Certificates: proofs that a stand-alone checker can replay."""
