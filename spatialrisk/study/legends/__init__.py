"""What mapped values stand for, and other tables that give a value to each name."""
