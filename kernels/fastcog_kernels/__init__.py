"""The compiled core of fastcog. It checks nothing and is private: use `fastcog`."""
