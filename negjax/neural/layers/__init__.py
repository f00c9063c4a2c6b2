"""The layers that networks are made of, each written for one seed on one device."""
