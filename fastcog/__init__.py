"""fastcog"""
