"""./dev bench"""
