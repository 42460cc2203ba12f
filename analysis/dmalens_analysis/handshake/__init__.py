"""The Handshake family: dataflow circuits."""
